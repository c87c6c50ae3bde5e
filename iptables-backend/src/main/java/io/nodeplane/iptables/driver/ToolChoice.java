package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Comparator.comparing;

import io.nodeplane.core.net.IpFamily;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Picks nft or legacy tools as the rest of the node has, because rules in the other would be judged separately. */
public final class ToolChoice {
    private static final Logger log = LoggerFactory.getLogger(ToolChoice.class);

    /** What one flavor's tables show, strongest sign first. */
    private record Evidence(boolean kubeletHint, boolean proxyRules, long rules) {
        static final Comparator<Evidence> STRENGTH = comparing(Evidence::kubeletHint)
                .thenComparing(Evidence::proxyRules)
                .thenComparingLong(Evidence::rules);
    }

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
        return evidence(flavor).proxyRules();
    }

    /** Every set of tools that is installed and that the kernel answers, for a cleanup. */
    public static List<Iptables> all() throws IOException {
        List<Iptables> all = new ArrayList<>();
        String reason = "no iptables tools are on PATH";
        for (Flavor flavor : Flavor.values()) {
            for (InstalledTools tools : installed(flavor)) {
                try {
                    tools.save().close();
                    all.add(tools);
                } catch (IOException e) {
                    reason = String.valueOf(e.getMessage());
                }
            }
        }
        if (all.isEmpty()) {
            throw new IOException(reason + "; install the iptables package");
        }
        return all;
    }

    private static List<Iptables> usable(Flavor flavor, List<String> unusable) throws IOException {
        List<Iptables> usable = new ArrayList<>();
        for (IpFamily family : hostFamilies()) {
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
        int order = Evidence.STRENGTH.compare(evidence(Flavor.NFT), evidence(Flavor.LEGACY));
        if (order != 0) {
            return List.of(order > 0 ? Flavor.NFT : Flavor.LEGACY);
        }
        boolean nftFirst = InstalledTools.flavorOf("iptables").orElse(Flavor.NFT) == Flavor.NFT;
        return nftFirst ? List.of(Flavor.NFT, Flavor.LEGACY) : List.of(Flavor.LEGACY, Flavor.NFT);
    }

    /** Uses a plain save, since naming a table would make the legacy tools create it. */
    private static Evidence evidence(Flavor flavor) {
        boolean kubeletHint = false;
        boolean proxyRules = false;
        long rules = 0;
        for (InstalledTools tools : installed(flavor)) {
            try (BufferedReader lines = new BufferedReader(new InputStreamReader(tools.save(), ISO_8859_1))) {
                for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                    kubeletHint |= line.startsWith(":KUBE-IPTABLES-HINT ") || line.startsWith(":KUBE-KUBELET-CANARY ");
                    proxyRules |= line.startsWith("-A KUBE-SERVICES ");
                    rules += line.startsWith("-A ") ? 1 : 0;
                }
            } catch (IOException e) {
                log.debug("The {} tools show no {} rules: {}", flavor, tools.family(), e.getMessage());
            }
        }
        return new Evidence(kubeletHint, proxyRules, rules);
    }

    private static List<InstalledTools> installed(Flavor flavor) {
        return hostFamilies().stream()
                .flatMap(family -> InstalledTools.find(family, flavor).stream())
                .toList();
    }

    private static List<IpFamily> hostFamilies() {
        return Files.exists(Path.of("/proc/net/if_inet6")) ? List.of(IpFamily.values()) : List.of(IpFamily.IPV4);
    }
}
