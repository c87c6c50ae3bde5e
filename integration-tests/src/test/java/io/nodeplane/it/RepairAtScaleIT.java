package io.nodeplane.it;

import static io.nodeplane.it.ManyServices.clusterIp;
import static io.nodeplane.it.ManyServices.manifest;
import static io.nodeplane.it.ManyServices.podIp;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Interference;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.RepairDeadline;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Flushes and the audit among 5,000 Services of ten endpoints, or 1,000 in the guest. It prints what it measures. */
@Tag("scale")
class RepairAtScaleIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final int SERVICES = System.getenv("LAB_GUEST") == null ? 5000 : 1000;
    private static final String REPAIRS = "nodeplane_repairs_total";
    private static final String AUDITS = "nodeplane_audit_duration_seconds_count{ip_family=\"IPv4\"}";

    private static ManyServices services;

    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        services = new ManyServices(lab.net, SERVICES); // Its server ends with the run.
        lab.launch(lab.variant.command(List.of("--services-dir=" + services.folder())));
        await().atMost(Duration.ofMinutes(3)).until(() -> lab.health("/readyz") == 200);
    }

    static List<String> flushes() {
        return Damage.flushes(lab.variant);
    }

    @ParameterizedTest
    @MethodSource("flushes")
    void trafficIsBackWithinFiveSeconds(String flush) {
        expectRepairOf(flush, "");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-t nat -F PREROUTING", "-t nat -F"})
    void theSameBesideABusyNeighbour(String flush) {
        try (Daemon _ = Interference.commitSteadily(net.node.namespace(), lab.variant)) {
            expectRepairOf("iptables-" + lab.variant.tools() + " -w " + flush, " beside a busy neighbour");
        }
    }

    private void expectRepairOf(String flush, String circumstances) {
        Wait.pause(Duration.ofSeconds(2)); // The last repair's other family, and the look that follows each.
        double repairs = lab.metric(REPAIRS + "{ip_family=\"IPv4\"}");
        net.node.namespace().run("sh", "-ec", flush);
        long start = System.nanoTime();

        await().atMost(RepairDeadline.WITH_SLACK)
                .pollInterval(Duration.ofMillis(100))
                .until(() -> lab.metric(REPAIRS + "{ip_family=\"IPv4\"}") > repairs);

        System.out.printf(
                "%s at %d Services%s: repaired in %d ms%n",
                flush,
                SERVICES,
                circumstances,
                Duration.ofNanos(System.nanoTime() - start).toMillis());
        services.assertASampleAnswers();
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
                    Scratch.write(services.folder().resolve("busy.yaml"), manifest(SERVICES, port.incrementAndGet()));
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
}
