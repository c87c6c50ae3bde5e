package io.nodeplane.ipvs.mode;

import io.nodeplane.ipset.SetType;
import io.nodeplane.iptables.driver.Command;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds out whether the kernel can run IPVS mode, loading modules where it can. It leaves nothing behind. */
final class KernelCheck {
    private static final Logger log = LoggerFactory.getLogger(KernelCheck.class);

    /** A module that the kernel lacks, and how that showed. */
    record Missing(String module, String symptom) {
        String cause() {
            return "IPVS mode needs the kernel module " + module;
        }

        String fix() {
            return "load it on the host, or pass --proxy-mode=iptables (" + symptom + ")";
        }
    }

    @FunctionalInterface
    private interface Probe {
        void run() throws NetlinkException;
    }

    private KernelCheck() {}

    static List<Missing> missingModules(IpvsKernel kernel, String scheduler) {
        List<Missing> missing = new ArrayList<>();
        check("ip_vs", kernel.table()::probe)
                .or(() -> check("ip_vs_" + scheduler, () -> ServerProbe.ofScheduler(kernel.table(), scheduler)))
                .ifPresent(missing::add);
        check("dummy", kernel.link()::probe).ifPresent(missing::add);
        for (SetType type : SetType.values()) {
            check(type.module(), () -> kernel.sets().revisionOf(type)).ifPresent(missing::add);
        }
        return missing;
    }

    private static Optional<Missing> check(String module, Probe probe) {
        return attempt(module, probe).flatMap(_ -> {
            load(module);
            return attempt(module, probe);
        });
    }

    private static Optional<Missing> attempt(String module, Probe probe) {
        try {
            probe.run();
            return Optional.empty();
        } catch (NetlinkException e) {
            return Optional.of(new Missing(module, String.valueOf(e.getMessage())));
        }
    }

    private static void load(String module) {
        try {
            Command.find("modprobe")
                    .orElseThrow(() -> new IOException("there is no modprobe on PATH"))
                    .run(List.of("--", module))
                    .orThrow();
        } catch (IOException e) {
            log.debug("Cannot load {}: {}", module, e.getMessage());
        }
    }
}
