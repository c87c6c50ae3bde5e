package io.nodeplane.daemon;

import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.driver.ToolChoice;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code --cleanup}: removes what a proxy has left, whether that was us or kube-proxy. It needs no API server. */
final class Cleanup {
    private static final Logger log = LoggerFactory.getLogger(Cleanup.class);

    private Cleanup() {}

    /** Goes on past a failure, so that one stubborn piece does not keep the others in place. */
    static void run() throws IOException {
        Privileges.requireNetAdmin();
        IptablesMetrics metrics = new IptablesMetrics(new PrometheusRegistry());
        List<String> failures = new ArrayList<>();
        for (Iptables tools : ToolChoice.all()) {
            try {
                new Driver(tools, metrics).removeAll();
            } catch (IOException e) {
                failures.add(String.valueOf(e.getMessage()));
            }
        }
        if (!failures.isEmpty()) {
            throw new IOException("the cleanup is incomplete: " + String.join("; ", failures));
        }
        log.info("Removed the proxy's state from this node");
    }
}
