package io.nodeplane.nftables.mode;

import io.nodeplane.core.mode.ServiceCounters;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.rule.Element;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Each Service port's new connections, summed over its frontends. The kernel is asked at each scrape, and never between.
 * Only a connection's first packet meets a nat chain, so counting costs the others nothing.
 */
final class ConnectionCounters implements MultiCollector {
    private static final Logger log = LoggerFactory.getLogger(ConnectionCounters.class);

    private record Followed(ProxyTable table, Sets sets, NftablesBackend backend) {}

    private final List<Followed> families = new ArrayList<>();

    /** The table is for this class alone. */
    synchronized void follow(ProxyTable table, Sets sets, NftablesBackend backend) {
        families.add(new Followed(table, sets, backend));
    }

    @Override
    public synchronized MetricSnapshots collect() {
        Map<Labels, List<Long>> byPort = new HashMap<>();
        try {
            for (Followed family : families) {
                collect(family, byPort);
            }
        } catch (IOException e) {
            log.warn("No Service metrics in this scrape: {}", e.getMessage());
        }
        return MetricSnapshots.of(
                ServiceCounters.sum("connections", "Connections and UDP flows scheduled", byPort, Long::longValue));
    }

    private static void collect(Followed family, Map<Labels, List<Long>> byPort) throws IOException {
        Sets sets = family.sets();
        Map<Element, Long> counts = new HashMap<>();
        for (FrontendKind kind : FrontendKind.values()) {
            family.table().forEachElement(sets.frontends(kind), counts::put);
        }
        for (ServicePlan plan : family.backend().plans()) {
            for (PortPlan port : plan.ports()) {
                byPort.put(
                        ServiceCounters.labels(port.name(), sets.family()),
                        port.frontends().stream()
                                .map(frontend -> new Element(
                                        sets.frontends(FrontendKind.of(port, frontend)),
                                        Scope.keyOf(port.protocol(), frontend)))
                                .map(frontend -> counts.getOrDefault(frontend, 0L))
                                .toList());
            }
        }
    }
}
