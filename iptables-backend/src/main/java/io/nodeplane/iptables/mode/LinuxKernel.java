package io.nodeplane.iptables.mode;

import io.nodeplane.conntrack.ConntrackTuning;
import io.nodeplane.conntrack.Sysctl;
import java.io.IOException;

/** The kernel that we run on. */
public record LinuxKernel(PacketCounters counters) implements Kernel {
    public static final Sysctl ROUTE_LOCALNET = Sysctl.of("net.ipv4.conf.all.route_localnet", 1);

    @Override
    public boolean isLiberal() throws IOException {
        return ConntrackTuning.kernelIsLiberal();
    }

    @Override
    public boolean createCounters() {
        return counters.create();
    }

    @Override
    public void routeLoopback() throws IOException {
        ROUTE_LOCALNET.apply();
    }
}
