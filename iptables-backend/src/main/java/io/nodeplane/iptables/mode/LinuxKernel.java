package io.nodeplane.iptables.mode;

import io.nodeplane.conntrack.ConntrackTuning;
import io.nodeplane.conntrack.Sysctl;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The kernel that we run on. */
public record LinuxKernel(PacketCounters counters) implements KernelFeatures {
    static final String ROUTE_LOCALNET = "net.ipv4.conf.all.route_localnet";

    private static final Logger log = LoggerFactory.getLogger(LinuxKernel.class);

    @Override
    public boolean isLiberal() throws IOException {
        return ConntrackTuning.kernelIsLiberal();
    }

    @Override
    public boolean createCounters() {
        return counters.create();
    }

    @Override
    public void routeLoopback() {
        try {
            Sysctl.of(ROUTE_LOCALNET, 1).apply();
        } catch (IOException e) {
            // route_localnet was reset since --init-only. Failing the sync would take the node out of load balancers.
            log.warn("Node ports do not answer on localhost: {}", e.getMessage());
        }
    }
}
