package io.nodeplane.ipvs.mode;

import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.IpvsTable;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.ToLongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Each Service port's traffic, summed over its frontends. The kernel is asked at each scrape, and never between. */
final class ServiceMetrics implements MultiCollector {
    private static final Logger log = LoggerFactory.getLogger(ServiceMetrics.class);

    private final IpvsTable table = IpvsKernel.real().table();
    private final List<IpvsBackend> backends = new CopyOnWriteArrayList<>();

    void follow(IpvsBackend backend) {
        backends.add(backend);
    }

    @Override
    public synchronized MetricSnapshots collect() {
        Map<Labels, List<VirtualServer.Counters>> byPort = new HashMap<>();
        try {
            for (VirtualServer server : table.servers()) {
                backends.stream()
                        .flatMap(backend -> backend.ownerOf(server.key()).stream())
                        .forEach(port -> byPort.computeIfAbsent(labels(port, server.key()), _ -> new ArrayList<>())
                                .add(server.counters()));
            }
        } catch (NetlinkException e) {
            log.warn("No Service metrics in this scrape: {}", e.getMessage());
        }
        return MetricSnapshots.of(
                counter(
                        "connections",
                        "Connections and UDP flows scheduled",
                        byPort,
                        VirtualServer.Counters::connections),
                counter("received_packets", "Packets from clients", byPort, VirtualServer.Counters::packetsIn),
                counter("sent_packets", "Packets to clients", byPort, VirtualServer.Counters::packetsOut),
                counter("received_bytes", "Bytes from clients", byPort, VirtualServer.Counters::bytesIn),
                counter("sent_bytes", "Bytes to clients", byPort, VirtualServer.Counters::bytesOut));
    }

    /** Prometheus would rename labels called namespace and service, which it sets for the scraped pod. */
    private static Labels labels(PortName port, Claim server) {
        return Labels.of(
                "service_namespace", port.service().namespace(),
                "service_name", port.service().name(),
                "port_name", port.port(),
                "protocol", port.protocol().name(),
                "ip_family", server.at().address().family().toString());
    }

    private static CounterSnapshot counter(
            String name,
            String help,
            Map<Labels, List<VirtualServer.Counters>> byPort,
            ToLongFunction<VirtualServer.Counters> field) {
        CounterSnapshot.Builder counter =
                CounterSnapshot.builder().name("nodeplane_service_" + name).help(help);
        byPort.forEach((labels, frontends) -> counter.dataPoint(CounterSnapshot.CounterDataPointSnapshot.builder()
                .labels(labels)
                .value((double) frontends.stream().mapToLong(field).sum())
                .build()));
        return counter.build();
    }
}
