package io.nodeplane.daemon.doctor;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.conntrack.TableUsage;
import io.nodeplane.conntrack.UdpCleaner;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.HostSetup;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The tools, modules and sysctls. */
final class KernelChecks {
    private final Settings settings;
    private final Proxier proxier;
    private final Set<IpFamily> families;

    KernelChecks(Settings settings, Proxier proxier) {
        this.settings = settings;
        this.proxier = proxier;
        this.families = proxier.families();
    }

    void tools(Check check) {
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
                            "enable it, and load its NAT modules; the log of a start says what is missing"));
        }
        proxier.checkTools(check);
    }

    void modules(Check check) {
        proxier.checkModules(check);
        try {
            UdpCleaner.probeKernel();
        } catch (NetlinkException e) {
            check.warning("stale UDP flows cannot be cleared: " + e.getMessage(), Check.load("nf_conntrack_netlink"));
        }
        check.otherwiseOk("the kernel has all that " + settings.mode() + " mode uses");
    }

    void sysctls(Check check) {
        List<Sysctl> ours = HostSetup.allSysctls(settings, proxier);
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
            check.error(e, Check.load("nf_conntrack"));
        }
        check.otherwiseOk("each is right, or the proxy can set it");
    }

    /**
     * Warns if a sysctl that the node or the network plugin should enable is off, unless the proxy enables it anyway.
     */
    private static void expectOn(String name, String consequence, List<Sysctl> ours, Check check) {
        String set = "run sysctl -w " + name + "=1, and keep it in /etc/sysctl.d";
        try {
            if (!ours.contains(Sysctl.of(name, 1)) && Sysctl.read(name) == 0) {
                check.warning(name + " is 0, so " + consequence, set);
            }
        } catch (IOException e) {
            check.warning(
                    name + " does not exist, so " + consequence,
                    name.startsWith("net.bridge.")
                            ? Check.load("br_netfilter") + "; then " + set
                            : "enable that family");
        }
    }

    private static boolean hasABridgeWithPorts() {
        try (Stream<Path> links = Files.list(Path.of("/sys/class/net"))) {
            return links.anyMatch(link -> Files.isDirectory(link.resolve("brport")));
        } catch (IOException noSysfs) {
            return false;
        }
    }
}
