package io.nodeplane.ipvs.mode;

import io.nodeplane.ipset.SetType;
import io.nodeplane.iptables.driver.Command;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds out whether the kernel can run IPVS mode, loading modules where it can. It leaves nothing behind. */
public final class KernelCheck {
    private static final Logger log = LoggerFactory.getLogger(KernelCheck.class);

    @FunctionalInterface
    private interface Probe {
        void run() throws NetlinkException;
    }

    private KernelCheck() {}

    public static void require(IpvsKernel kernel, String scheduler) throws IOException {
        require("ip_vs", kernel.table()::probe);
        require("ip_vs_" + scheduler, () -> ServerTrial.ofScheduler(kernel.table(), scheduler));
        require("dummy", kernel.link()::probe);
        for (SetType type : SetType.values()) {
            require(type.module(), () -> kernel.sets().revisionOf(type));
        }
    }

    private static void require(String module, Probe probe) throws IOException {
        try {
            probe.run();
        } catch (NetlinkException beforeLoading) {
            load(module);
            try {
                probe.run();
            } catch (NetlinkException e) {
                throw new IOException(
                        "IPVS mode needs the kernel module " + module
                                + "; load it on the host, or pass --proxy-mode=iptables (" + e.getMessage() + ")",
                        e);
            }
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
