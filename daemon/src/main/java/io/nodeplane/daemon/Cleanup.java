package io.nodeplane.daemon;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.daemon.host.Privileges;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.driver.ToolChoice;
import io.nodeplane.iptables.mode.PacketCounters;
import io.nodeplane.iptables.nftables.KubeProxyTable;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.mode.IpvsSettings;
import io.nodeplane.ipvs.mode.Leftovers;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code --cleanup}: removes what any mode of either proxy has left. It needs no API server. */
final class Cleanup {
    private static final Logger log = LoggerFactory.getLogger(Cleanup.class);

    private final List<String> failures = new ArrayList<>();

    private Cleanup() {}

    static void run(IpvsSettings ipvs) throws IOException, InterruptedException {
        Privileges.requireNetAdmin();
        Cleanup cleanup = new Cleanup();
        IptablesMetrics metrics = new IptablesMetrics(new PrometheusRegistry());
        for (Iptables tools : ToolChoice.all()) {
            cleanup.attempt(new Driver(tools, metrics)::removeAll);
        }
        cleanup.attempt(ToolChoice::requireNoRulesBeyondTheTools);
        for (IpFamily family : IpFamily.values()) {
            cleanup.attempt(() -> KubeProxyTable.remove(family));
            cleanup.attempt(() -> Leftovers.remove(IpvsKernel.real(), family, ipvs));
        }
        PacketCounters.remove();
        if (!cleanup.failures.isEmpty()) {
            throw new IOException("the cleanup is incomplete: " + String.join("; ", cleanup.failures));
        }
        log.info("Removed the proxy's state from this node");
    }

    /** Goes on past a failure, so that one stubborn piece does not keep the others in place. */
    private void attempt(Tasks.Task step) throws InterruptedException {
        try {
            step.run();
        } catch (IOException e) {
            failures.add(String.valueOf(e.getMessage()));
        }
    }
}
