package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Scratch;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** UDP cleanup on a busy node. It prints how long each size took. */
@Tag("scale")
@Tag("iptables")
class ManyUdpFlowsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String BUSY = "10.96.202.1";
    private static final Address WEB = Address.tcp("10.96.202.2", 80);
    private static final int PORTS = 100;
    private static final int MOST_FLOWS = 100_000;
    private static final String DELETED = "kubeproxy_conntrack_reconciler_deleted_entries_total{ip_family=\"IPv4\"";
    private static final String SECONDS = "kubeproxy_conntrack_reconciler_sync_duration_seconds_sum{ip_family=\"IPv4\"";

    private final Network net = lab.net;
    private final Path folder = Scratch.folder("services");
    private int generation;

    @Test
    void aHundredThousandFlowsAreCleanedInASmallHeapWhileRulesChange() {
        moveBusyService();
        moveWeb(net.remoteA);
        // The flows, held as objects, would not fit.
        lab.launch(Stream.concat(
                        Stream.of("env", "NODEPLANE_JAVA_OPTS=-Xms24m -Xmx24m -Xmn8m"),
                        lab
                                .variant
                                .command(List.of(
                                        "--services-dir=" + folder,
                                        "--conntrack-udp-timeout=10m",
                                        "--iptables-min-sync-period=0",
                                        "--ipvs-min-sync-period=0"))
                                .stream())
                .toList());
        lab.awaitReady();
        assertThat(lab.metric("nodeplane_conntrack_entries_limit "))
                .as("room under net.netfilter.nf_conntrack_max")
                .isGreaterThan(1.2 * MOST_FLOWS);

        // The first round warms the compiler up.
        for (int flows : List.of(MOST_FLOWS / 10, MOST_FLOWS / 4, MOST_FLOWS / 2, MOST_FLOWS)) {
            double deleted = lab.metric(DELETED);
            double seconds = lab.metric(SECONDS);
            open(flows);
            moveBusyService();
            awaitDeleted(deleted + flows);
            System.out.printf(
                    "%s: deleting %d UDP entries took %.2f s%n", lab.variant, flows, lab.metric(SECONDS) - seconds);
        }

        double deleted = lab.metric(DELETED);
        open(MOST_FLOWS);
        moveBusyService();
        await().pollInterval(Duration.ofMillis(5)).until(() -> entries() < MOST_FLOWS - 1000);
        moveWeb(net.remoteB);
        await().pollInterval(Duration.ofMillis(5))
                .until(() -> net.localA.connect(WEB).label().equals("remoteB"));
        assertThat(entries())
                .as("entries left when a change made during the cleanup had arrived")
                .isGreaterThan(5000);
        awaitDeleted(deleted + MOST_FLOWS);
        assertThat(entries()).isLessThan(5000);
    }

    private void open(int flows) {
        net.localA.namespace().inside(() -> {
            for (int client = 0; client < flows / PORTS; client++) {
                try (DatagramChannel socket = DatagramChannel.open().bind(new InetSocketAddress(10_000 + client))) {
                    for (int port = 1; port <= PORTS; port++) {
                        socket.send(ByteBuffer.allocate(1), new Address("UDP", BUSY, port).socketAddress());
                    }
                }
            }
            return flows;
        });
        await().until(() -> entries() >= flows);
    }

    private static void awaitDeleted(double total) {
        await().pollInterval(Duration.ofMillis(500))
                .untilAsserted(() -> assertThat(lab.metric(DELETED)).isEqualTo(total));
    }

    private int entries() {
        return Integer.parseInt(net.node.namespace().get("net.netfilter.nf_conntrack_count"));
    }

    /** To an address where nobody answers. */
    private void moveBusyService() {
        String ports = IntStream.rangeClosed(1, PORTS)
                .mapToObj(port -> "{name: p%1$d, port: %1$d, protocol: UDP}".formatted(port))
                .collect(joining(", "));
        Scratch.write(
                folder.resolve("busy.yaml"),
                FileService.of("busy", "clusterIP: %s, ports: [%s]".formatted(BUSY, ports))
                        .slice("IPv4", ports, "{addresses: [10.244.2.%d]}".formatted(100 + generation++))
                        .text());
    }

    private void moveWeb(Host pod) {
        Scratch.write(
                folder.resolve("web.yaml"),
                FileService.plain("web", WEB).backedBy(pod).text());
    }
}
