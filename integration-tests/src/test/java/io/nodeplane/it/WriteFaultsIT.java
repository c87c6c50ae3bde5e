package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Interference;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Writes to the kernel that hang, are killed, or meet a lock or an error. None may lose a change or a UDP cleanup. */
@Tag("kernel")
class WriteFaultsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final RestoreSpy spy = new RestoreSpy(lab.variant);

    private final Network net = lab.net;
    private final LabService dns = lab.cluster.service("dns").protocol("UDP").backedBy(net.remoteA);
    private Flow flow;
    private int linesBefore;

    @BeforeAll
    static void startProxy() {
        lab.startProxy(spy);
    }

    @BeforeEach
    void openFlow() {
        lab.settle();
        flow = net.localA.open(dns.clusterIp());
        assertThat(flow.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
        linesBefore = complaints().size();
    }

    @AfterEach
    void theFlowHasMovedAndTheLogIsShort() {
        await().atMost(Lab.PATIENCE.multipliedBy(2))
                .untilAsserted(() -> assertThat(flow.ask(Host.PATIENCE).label()).isEqualTo("remoteB"));
        flow.close();
        lab.settle();
        assertThat(complaints().size() - linesBefore).as(lab.proxy::log).isLessThan(25);
        assertThat(lab.metric("nodeplane_services_set_aside")).isZero();
    }

    @Test
    void aRestoreThatHangsIsKilledWithItsChildren() {
        spy.hangOnce();
        changeThroughARestore();

        awaitComplaint("did not finish in 15 s and was killed");
        await().untilAsserted(() -> assertThat(
                        ProcessHandle.allProcesses().flatMap(process -> process.info().commandLine().stream()))
                .noneMatch(line -> line.endsWith("sleep 600")));
    }

    @Test
    void aRestoreIsKilledBetweenTwoTables() {
        spy.killHalfWayOnce();
        dns.backedBy(net.remoteB);
        // The repair of this flush writes both tables, in either mode.
        net.node
                .namespace()
                .run(
                        "sh",
                        "-ec",
                        "printf '*nat\\nCOMMIT\\n*filter\\nCOMMIT\\n' | iptables-" + lab.variant.tools()
                                + "-restore -w");

        awaitComplaint("failed with status 137");
    }

    /** The nft tools take no lock, so there the change must simply go through. */
    @Test
    void theXtablesLockIsHeld() {
        boolean matters = lab.variant.tools().equals("legacy");
        try (Daemon _ = Interference.holdXtablesLock(Duration.ofMinutes(2))) {
            dns.backedBy(net.remoteB);
            net.node
                    .namespace()
                    .run("env", "XTABLES_LOCKFILE=/run/other.lock", "iptables-" + lab.variant.tools(), "-F", "FORWARD");
            awaitComplaint(matters ? "xtables lock" : "Repaired");
        }
    }

    @ParameterizedTest
    @CsvSource({"recvfrom, ENOBUFS, socket buffer overrun", "sendto, ENOMEM, out of memory"})
    void netlinkFailsForAWhile(String call, String errno, String complaint) {
        try (Daemon _ = Interference.failSystemCall(lab.proxy.pid(), call, errno)) {
            dns.backedBy(net.remoteB);
            awaitComplaint(lab.variant.ipvs() ? "sync failed.*" + complaint : "cleanup failed.*" + complaint);
        }
    }

    /** In IPVS mode an endpoint change starts no restore, so a lost hook has to. */
    private void changeThroughARestore() {
        dns.backedBy(net.remoteB);
        lab.iptables("-F", "FORWARD");
    }

    private void awaitComplaint(String pattern) {
        await().untilAsserted(
                        () -> assertThat(complaints().stream().skip(linesBefore).collect(joining("\n")))
                                .containsPattern(pattern));
    }

    private static List<String> complaints() {
        return lab.proxy
                .log()
                .lines()
                .filter(line -> line.startsWith("W") || line.startsWith("E"))
                .toList();
    }
}
