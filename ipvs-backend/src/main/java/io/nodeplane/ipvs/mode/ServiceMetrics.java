package io.nodeplane.ipvs.mode;

import io.nodeplane.core.mode.ServiceCounters;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.IpvsTable;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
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
                        .forEach(port -> byPort.computeIfAbsent(
                                        ServiceCounters.labels(
                                                port,
                                                server.key().at().address().family()),
                                        _ -> new ArrayList<>())
                                .add(server.counters()));
            }
        } catch (NetlinkException e) {
            log.warn("No Service metrics in this scrape: {}", e.getMessage());
        }
        return MetricSnapshots.of(
                ServiceCounters.sum(
                        "connections",
                        "Connections and UDP flows scheduled",
                        byPort,
                        VirtualServer.Counters::connections),
                ServiceCounters.sum(
                        "received_packets", "Packets from clients", byPort, VirtualServer.Counters::packetsIn),
                ServiceCounters.sum("sent_packets", "Packets to clients", byPort, VirtualServer.Counters::packetsOut),
                ServiceCounters.sum("received_bytes", "Bytes from clients", byPort, VirtualServer.Counters::bytesIn),
                ServiceCounters.sum("sent_bytes", "Bytes to clients", byPort, VirtualServer.Counters::bytesOut));
    }
}
