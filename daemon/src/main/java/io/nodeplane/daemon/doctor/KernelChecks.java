package io.nodeplane.daemon.doctor;

import static java.util.stream.Collectors.joining;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.conntrack.TableUsage;
import io.nodeplane.conntrack.UdpCleaner;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.HostSetup;
import io.nodeplane.daemon.mode.ProxyMode;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.ToolChoice;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The tools, modules and sysctls. */
final class KernelChecks {
    private static final List<Extension> ALWAYS_NEEDED = List.of(
            Extension.ADDRTYPE,
            Extension.COMMENT,
            Extension.CONNTRACK,
            Extension.DNAT,
            Extension.MARK,
            Extension.MASQUERADE,
            Extension.REJECT);

    private final Settings settings;
    private final List<Iptables> tools;
    private final Set<IpFamily> families;
    private final ProxyMode mode;

    KernelChecks(Settings settings, List<Iptables> tools) {
        this.settings = settings;
        this.tools = tools;
        this.families = HostSetup.familiesOf(tools);
        this.mode = ProxyMode.of(settings, families, Set::of, new PrometheusRegistry());
    }

    void tools(Check check) {
        Flavor chosen = tools.getFirst().flavor();
        try {
            HostSetup.requireUsableAddresses(settings.proxy(), families);
        } catch (IOException e) {
            check.error(e, "enable that family");
        }
        if (settings.proxy().localDetector() instanceof LocalDetector.ClusterCidr(List<Cidr> ranges)) {
            ranges.stream()
                    .map(Cidr::family)
                    .filter(family -> !families.contains(family))
                    .forEach(family -> check.warning(
                            "the cluster has " + family + " pods, and this node cannot proxy that family",
                            "enable it, and see why " + Iptables.programFor(family) + "-" + chosen
                                    + " -t nat -S fails"));
        }
        for (Flavor other : EnumSet.complementOf(EnumSet.of(chosen))) {
            if (ToolChoice.proxyRulesExist(other)) {
                check.warning(
                        "the proxy uses the " + chosen + " tools, and the " + other
                                + " tables hold a proxy's rules too, which packets also pass",
                        "stop the proxy, run nodeplane --cleanup, and start it again; or pass --iptables-backend="
                                + other);
            }
        }
        tools.forEach(family -> neighbours(family, check));
        check.otherwiseOk(chosen + " iptables, for "
                + families.stream().map(IpFamily::toString).collect(joining(" and ")));
    }

    private static void neighbours(Iptables tools, Check check) {
        try {
            IptablesBackend.obstaclesIn(tools).forEach(obstacle -> check.error(obstacle.cause(), obstacle.fix()));
            for (ChainId chain : tools.tables().unprintable()) {
                check.warning(
                        "the " + tools.family() + " chain " + chain.name() + " of the " + chain.table()
                                + " table has a rule that the iptables tools cannot print, so "
                                + Iptables.programFor(tools.family()) + "-save fails or leaves the table out",
                        "none for nodeplane, which works beside it; do not rely on a save of this node's rules");
            }
        } catch (IOException e) {
            check.error(e, "run doctor again, as root");
        }
    }

    void modules(Check check) {
        mode.kernelProblems().forEach(problem -> check.error(problem.cause(), problem.fix()));
        try {
            for (String module : missing(Stream.concat(ALWAYS_NEEDED.stream(), mode.neededExtensions().stream())
                    .toList())) {
                check.error("the kernel lacks the module " + module, load(module));
            }
            for (String module : missing(mode.optionalExtensions())) {
                check.warning(
                        "the kernel lacks the module " + module + ", so Services that need it are set aside",
                        load(module));
            }
        } catch (NetlinkException e) {
            check.error(e, "load x_tables on the host, and nft_compat for the nft tools");
        }
        try {
            UdpCleaner.probeKernel();
        } catch (NetlinkException e) {
            check.warning("stale UDP flows cannot be cleared: " + e.getMessage(), load("nf_conntrack_netlink"));
        }
        check.otherwiseOk("the kernel has all that " + settings.mode() + " mode uses");
    }

    void sysctls(Check check) {
        List<Sysctl> ours = HostSetup.allSysctls(settings, mode);
        for (Sysctl sysctl : ours) {
            try {
                sysctl.requireApplicable();
            } catch (IOException e) {
                check.error(e, sysctl.remedy());
            }
        }
        if (families.contains(IpFamily.IPV4)) {
            expectOn("net.ipv4.ip_forward", "packets are not forwarded between pods and other hosts", ours, check);
        }
        if (settings.proxy().policy(IpFamily.IPV6, Optional.empty(), Set::of).localTraffic()
                instanceof LocalTraffic.FromRange) {
            expectOn(
                    "net.ipv6.conf.all.forwarding",
                    "IPv6 packets are not forwarded between pods and other hosts",
                    ours,
                    check);
        }
        if (hasABridgeWithPorts()) {
            expectOn(
                    "net.bridge.bridge-nf-call-iptables",
                    "answers between two pods on one bridge are not translated back",
                    ours,
                    check);
        }
        try {
            TableUsage usage = TableUsage.read();
            if (usage.isFull()) {
                check.warning(
                        "the conntrack table holds " + usage.entries() + " of " + usage.limit() + " entries",
                        "raise conntrack.maxPerCore or conntrack.min");
            }
        } catch (IOException e) {
            check.error(e, load("nf_conntrack"));
        }
        check.otherwiseOk("each is right, or the proxy can set it");
    }

    private Set<String> missing(List<Extension> extensions) throws NetlinkException {
        Set<String> modules = new LinkedHashSet<>();
        for (Iptables family : tools) {
            for (Extension extension : extensions) {
                if (!extension.isAvailable(family)) {
                    modules.add(extension.module(family.family()));
                }
            }
        }
        return modules;
    }

    /** For a setting that is the node's or the network plugin's to make, unless the proxy makes it anyway. */
    private static void expectOn(String name, String consequence, List<Sysctl> ours, Check check) {
        String set = "run sysctl -w " + name + "=1, and keep it in /etc/sysctl.d";
        try {
            if (!ours.contains(Sysctl.of(name, 1)) && Sysctl.read(name) == 0) {
                check.warning(name + " is 0, so " + consequence, set);
            }
        } catch (IOException e) {
            check.warning(
                    name + " does not exist, so " + consequence,
                    name.startsWith("net.bridge.") ? load("br_netfilter") + "; then " + set : "enable that family");
        }
    }

    private static boolean hasABridgeWithPorts() {
        try (Stream<Path> links = Files.list(Path.of("/sys/class/net"))) {
            return links.anyMatch(link -> Files.isDirectory(link.resolve("brport")));
        } catch (IOException noSysfs) {
            return false;
        }
    }

    private static String load(String module) {
        return "run modprobe " + module + " on the host, and list it in /etc/modules-load.d";
    }
}
