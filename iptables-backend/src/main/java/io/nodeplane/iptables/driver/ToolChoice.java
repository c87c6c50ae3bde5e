package io.nodeplane.iptables.driver;

import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpFamily;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Picks nft or legacy tools as the rest of the node has, because rules in the other would be judged separately. */
public final class ToolChoice {
    private static final Logger log = LoggerFactory.getLogger(ToolChoice.class);

    private ToolChoice() {}

    /** The tools for each family that this host supports, at least one. Changes no rule. */
    public static List<Iptables> choose(Optional<Flavor> forced) throws IOException {
        List<String> failures = new ArrayList<>();
        for (Flavor flavor : forced.map(List::of).orElseGet(ToolChoice::byPreference)) {
            List<String> unusable = new ArrayList<>();
            List<Iptables> usable = usable(flavor, unusable);
            if (!usable.isEmpty()) {
                unusable.forEach(reason -> log.warn("Running single-stack, because {}", reason));
                return usable;
            }
            failures.add(unusable.getFirst());
        }
        throw new IOException(
                String.join("; ", failures)
                        + "; install the iptables package, with its -save and -restore tools on PATH, and load the kernel's NAT modules");
    }

    /** Whether a proxy has left rules that carry traffic. */
    public static boolean proxyRulesExist() {
        return Stream.of(Flavor.values()).anyMatch(ToolChoice::proxyRulesExist);
    }

    public static boolean proxyRulesExist(Flavor flavor) {
        return flavorSigns(flavor).proxyRules();
    }

    /** For a cleanup: every set of tools that is installed, and whose tables the kernel holds. */
    public static List<Iptables> all() throws IOException {
        List<InstalledTools> installed = Stream.of(Flavor.values())
                .flatMap(flavor -> installed(flavor).stream())
                .toList();
        if (installed.isEmpty() && !LegacyTables.namesOf(IpFamily.IPV4).isEmpty()) {
            throw new IOException("no iptables tools are on PATH; install the iptables package");
        }
        List<Iptables> all = new ArrayList<>();
        for (InstalledTools tools : installed) {
            if (tools.tables().exist()) {
                all.add(tools);
            }
        }
        return all;
    }

    /** For a cleanup, which must not report success over rules that it has no tools for. */
    public static void requireNoRulesBeyondTheTools() throws IOException {
        for (IpFamily family : ProxyMode.hostFamilies()) {
            if (InstalledTools.find(family, Flavor.NFT).isEmpty()
                    && NftTables.flavorSigns(family).proxyRules()) {
                throw noNftTools(family);
            }
        }
    }

    static IOException noNftTools(IpFamily family) {
        return new IOException("nftables holds a proxy's " + family + " rules; put " + Iptables.programFor(family)
                + "-nft on PATH, with its -save and -restore tools");
    }

    private static List<Iptables> usable(Flavor flavor, List<String> unusable) throws IOException {
        List<Iptables> usable = new ArrayList<>();
        for (IpFamily family : ProxyMode.hostFamilies()) {
            Optional<InstalledTools> tools = InstalledTools.find(family, flavor);
            if (tools.isEmpty()) {
                unusable.add("the " + flavor + " iptables tools for " + family + " are not on PATH");
            } else {
                tools.get().whyUnusable().ifPresentOrElse(unusable::add, () -> usable.add(tools.get()));
            }
        }
        return usable;
    }

    private static List<Flavor> byPreference() {
        int order = FlavorSigns.STRENGTH.compare(flavorSigns(Flavor.NFT), flavorSigns(Flavor.LEGACY));
        if (order != 0) {
            return List.of(order > 0 ? Flavor.NFT : Flavor.LEGACY);
        }
        boolean nftFirst = InstalledTools.flavorOf("iptables").orElse(Flavor.NFT) == Flavor.NFT;
        return nftFirst ? List.of(Flavor.NFT, Flavor.LEGACY) : List.of(Flavor.LEGACY, Flavor.NFT);
    }

    private static FlavorSigns flavorSigns(Flavor flavor) {
        FlavorSigns all = FlavorSigns.NONE;
        for (InstalledTools tools : installed(flavor)) {
            try {
                all = all.plus(tools.tables().flavorSigns());
            } catch (IOException e) {
                log.debug("The {} tools show no {} rules: {}", flavor, tools.family(), e.getMessage());
            }
        }
        return all;
    }

    private static List<InstalledTools> installed(Flavor flavor) {
        return ProxyMode.hostFamilies().stream()
                .flatMap(family -> InstalledTools.find(family, flavor).stream())
                .toList();
    }
}
