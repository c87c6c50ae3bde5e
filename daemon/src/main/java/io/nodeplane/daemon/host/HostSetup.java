package io.nodeplane.daemon.host;

import io.nodeplane.conntrack.ConntrackTuning;
import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.conntrack.UdpCleaner;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks everything about the host first, and only then changes anything, so that a refusal leaves it untouched. */
public final class HostSetup {
    private static final Logger log = LoggerFactory.getLogger(HostSetup.class);

    private final Settings settings;
    private final Proxier proxier;

    private HostSetup(Settings settings, Proxier proxier) {
        this.settings = settings;
        this.proxier = proxier;
    }

    /** The input is fine, and the host lacks something. */
    public static final class Unfit extends IOException {
        Unfit(IOException cause) {
            super(cause.getMessage(), cause);
        }
    }

    public static HostSetup check(Settings settings, ProxyMode mode) throws Unfit {
        try {
            return inspect(settings, mode);
        } catch (IOException e) {
            throw new Unfit(e);
        }
    }

    private static HostSetup inspect(Settings settings, ProxyMode mode) throws IOException {
        Privileges.requireNetAdmin();
        Proxier proxier = mode.onThisHost();
        requireUsableAddresses(settings.proxy(), proxier.families());
        try {
            UdpCleaner.probeKernel();
        } catch (NetlinkException e) {
            log.warn(
                    "Stale UDP flows will not be cleared until the module nf_conntrack_netlink is loaded: {}",
                    e.getMessage());
        }
        proxier.requireKernelSupport();
        for (Sysctl sysctl : allSysctls(settings, proxier)) {
            sysctl.requireApplicable();
        }
        return new HostSetup(settings, proxier);
    }

    public Proxier proxier() {
        return proxier;
    }

    public void apply(ProxyEvents events) throws IOException {
        Sysctl.applyAll(sysctls(settings, proxier, setting -> !setting.setByBackend()));
        proxier.prepare();
        try {
            settings.conntrack().growHashTable(ConntrackTuning.machineCpus());
        } catch (IOException e) {
            events.nodeWarning("ConntrackHashSize", "StartKubeProxy", String.valueOf(e.getMessage()));
        }
        try {
            new Sysctl(
                            Path.of("/proc/self/oom_score_adj"),
                            settings.oomScoreAdj(),
                            "lowering it needs CAP_SYS_RESOURCE")
                    .apply();
        } catch (IOException e) {
            log.warn("{}", e.getMessage());
        }
    }

    /** Makes the settings that a later run with only CAP_NET_ADMIN could not make. */
    public void initOnly() throws IOException {
        apply(new ProxyEventRecorder(settings.proxy().nodeName(), _ -> {}));
        Sysctl.applyAll(allSysctls(settings, proxier));
    }

    public static List<Sysctl> allSysctls(Settings settings, Proxier proxier) {
        return sysctls(settings, proxier, _ -> true);
    }

    private static List<Sysctl> sysctls(Settings settings, Proxier proxier, Predicate<Proxier.KernelSetting> wanted) {
        return Stream.concat(
                        settings.conntrack().sysctls(ConntrackTuning.machineCpus()).stream(),
                        proxier.kernelSettings().stream()
                                .filter(wanted)
                                .map(setting -> Sysctl.of(setting.name(), setting.value())))
                .toList();
    }

    public static void requireUsableAddresses(ProxySettings proxy, Set<IpFamily> families) throws IOException {
        Optional<IpAddress> primary = proxy.nodeIpOverride();
        if (primary.isPresent() && !families.contains(primary.get().family())) {
            throw new IOException("the bind address is " + primary.get().family()
                    + ", which this host cannot proxy; enable that family or change the address");
        }
        if (proxy.localDetector() instanceof LocalDetector.ClusterCidr(List<Cidr> ranges)
                && !ranges.isEmpty()
                && ranges.stream().noneMatch(range -> families.contains(range.family()))) {
            throw new IOException("the cluster CIDR " + ranges.getFirst()
                    + " is of a family that this host cannot proxy; enable that family or change the range");
        }
    }
}
