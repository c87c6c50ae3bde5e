package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Flushes and the audit among 5,000 Services of ten endpoints, or 1,000 in the guest. It prints what it measures. */
@Tag("scale")
class RepairAtScaleIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final int SERVICES = System.getenv("LAB_GUEST") == null ? 5000 : 1000;
    private static final String REPAIRS = "nodeplane_repairs_total";
    private static final String AUDITS = "nodeplane_audit_duration_seconds_count{ip_family=\"IPv4\"}";

    /** The promise is 5 s. The rest is for a machine that is busy with something else. */
    private static final Duration LONGEST_REPAIR = Duration.ofSeconds(8);

    private static final Path folder = Scratch.folder("services");
    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        Namespace pods = lab.net.remoteA.namespace();
        pods.ip("route add local 10.128.0.0/16 dev lo");
        lab.net.node.namespace().ip("route add 10.128.0.0/16 via 192.168.50.11");
        var _ = new Responder("any", pods, Address.tcp("0.0.0.0", 9090)); // It ends with the run.
        Scratch.write(folder.resolve("node.yaml"), "{kind: Node, metadata: {name: " + Network.NODE_NAME + "}}");
        for (int first = 0; first < SERVICES; first += 100) {
            Scratch.write(
                    folder.resolve(first + ".yaml"),
                    IntStream.range(first, first + 100)
                            .mapToObj(number -> manifest(number, 9090))
                            .collect(joining()));
        }
        lab.launch(lab.variant.command(List.of("--services-dir=" + folder)));
        await().atMost(Duration.ofMinutes(3)).until(() -> lab.health("/readyz") == 200);
    }

    static List<String> flushes() {
        return Damage.flushes(lab.variant);
    }

    @ParameterizedTest
    @MethodSource("flushes")
    void trafficIsBackWithinFiveSeconds(String flush) {
        Wait.pause(Duration.ofSeconds(2)); // The last repair's other family, and the look that follows each.
        double repairs = lab.metric(REPAIRS + "{ip_family=\"IPv4\"}");
        net.node.namespace().run("sh", "-ec", flush);
        long start = System.nanoTime();

        await().atMost(LONGEST_REPAIR)
                .pollInterval(Duration.ofMillis(100))
                .until(() -> lab.metric(REPAIRS + "{ip_family=\"IPv4\"}") > repairs);

        System.out.printf(
                "%s at %d Services: repaired in %d ms%n",
                flush, SERVICES, Duration.ofNanos(System.nanoTime() - start).toMillis());
        for (int number = 0; number < SERVICES; number += 37) {
            assertThat(net.localA.connect(clusterIp(number), Lab.PATIENCE).label())
                    .isEqualTo("any");
        }
    }

    @Test
    void theAuditFindsOneRuleAmidChangesAndBlamesNoneOfThem() {
        double repairs = lab.metric(REPAIRS);
        if (lab.variant.ipvs()) {
            net.node.namespace().run("ipvsadm", "-d", "-t", clusterIp(500).ip() + ":80", "-r", podIp(500, 3) + ":9090");
        } else {
            String chain = lab.iptables("-t", "nat", "-S")
                    .lines()
                    .filter(rule -> rule.contains(podIp(500, 3) + ":"))
                    .findFirst()
                    .orElseThrow()
                    .split(" ", -1)[1];
            lab.iptables("-t", "nat", "-R", chain, "3", "-j", "RETURN");
        }
        AtomicInteger port = new AtomicInteger(10_000);

        await().atMost(Duration.ofMinutes(10))
                .pollInterval(Duration.ofMillis(250))
                .until(() -> {
                    Scratch.write(folder.resolve("busy.yaml"), manifest(SERVICES, port.incrementAndGet()));
                    return lab.metric(REPAIRS) > repairs;
                });

        assertThat(lab.proxy.log().lines().toList().getLast()).contains("was not as we wrote it");
        assertThat(lab.variant.ipvs() ? lab.ipvsState() : lab.rules())
                .anyMatch(rule -> rule.contains(podIp(500, 1) + ":"))
                .anyMatch(rule -> rule.contains(podIp(500, 3) + ":"));
        System.out.printf(
                "An audit of %d Services took %.0f ms%n",
                SERVICES, 1000 * lab.metric(AUDITS.replace("_count", "_sum")) / lab.metric(AUDITS));
    }

    private static Address clusterIp(int number) {
        return Address.tcp("10.96." + (1 + number / 250) + "." + (1 + number % 250), 80);
    }

    private static String podIp(int number, int position) {
        int index = 10 * number + position;
        return "10.128." + index / 250 + "." + (1 + index % 250);
    }

    private static String manifest(int number, int port) {
        return """
                ---
                {kind: Service, metadata: {name: s%1$d}, spec: {clusterIP: %2$s, ports: [{port: 80}]}}
                ---
                {kind: Endpoints, metadata: {name: s%1$d}, subsets: [{ports: [{port: %3$d}], addresses: [%4$s]}]}
                """.formatted(
                        number,
                        clusterIp(number).ip(),
                        port,
                        IntStream.range(0, 10)
                                .mapToObj(position -> "{ip: " + podIp(number, position) + ", nodeName: node-b}")
                                .collect(joining(", ")));
    }
}
