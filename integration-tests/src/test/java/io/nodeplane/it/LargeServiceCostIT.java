package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import java.time.Duration;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Prints what one large Service costs to write and to change, under each policy. It judges only the packets. */
@Tag("scale")
@Tag("iptables")
class LargeServiceCostIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String SYNCS = "kubeproxy_sync_proxy_rules_duration_seconds_%s{ip_family=\"IPv4\"}";
    private static final int CHANGES = 7;

    private final Network net = lab.net;

    @ParameterizedTest
    @CsvSource({
        "Cluster, 1000", "Local, 1000", "affinity, 1000", "affinity, 2500",
        "Cluster, 5000", "Local, 5000", "affinity, 5000", "affinity, 8000",
        "Cluster, 20000", "Local, 20000", "no nodeName, 5000", "no nodeName, 25000"
    })
    void itIsWrittenAndChanged(String shape, int endpoints) {
        String spec = switch (shape) {
            case "Local" -> LargeService.EXTERNAL_LOCAL;
            case "Cluster", "no nodeName" -> LargeService.EXTERNAL_CLUSTER;
            default -> LargeService.AFFINITY;
        };
        var service = new LargeService("large", Address.tcp("10.96.202.1", 80), spec, endpoints);
        Function<LargeService, FileService> file =
                shape.equals("no nodeName") ? LargeService::fileWithoutNodeNames : LargeService::file;
        lab.cleanUp();
        SavedObjects objects = new SavedObjects(lab);
        try (Responder _ = LargeService.serve(net)) {
            double first = syncOf(() -> objects.write(file.apply(service).text()));
            double[] changes = IntStream.rangeClosed(1, CHANGES)
                    .mapToDouble(gone -> syncOf(() -> objects.write(
                            file.apply(service.withEndpoints(endpoints - gone)).text())))
                    .sorted()
                    .toArray();
            long start = System.nanoTime();
            assertThat(net.localA.connect(service.clusterIp(), Lab.PATIENCE).label())
                    .isEqualTo("crowd");
            System.out.printf(
                    "%s, %d endpoints: written in %.0f ms, changed in %.0f ms, connected in %d ms%n",
                    shape,
                    endpoints,
                    first,
                    changes[CHANGES / 2],
                    Duration.ofNanos(System.nanoTime() - start).toMillis());
        }
    }

    /** In milliseconds. */
    private static double syncOf(Runnable change) {
        double count = lab.metric(SYNCS.formatted("count"));
        double seconds = lab.metric(SYNCS.formatted("sum"));
        change.run();
        await().atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(300))
                .until(() -> lab.metric(SYNCS.formatted("count")) > count);
        return 1000 * (lab.metric(SYNCS.formatted("sum")) - seconds);
    }
}
