package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.LabService;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Someone changes a single rule, which no glance shows. */
@Tag("kernel")
class AuditIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String REPAIRS = "nodeplane_repairs_total";
    private static LabService web;

    @BeforeAll
    static void startProxy() {
        web = lab.cluster.service("web").backedBy(lab.net.remoteA);
        lab.startProxy("--iptables-sync-period=1s", "--ipvs-sync-period=1s");
    }

    static List<String> edits() {
        String iptables = "iptables-" + lab.variant.tools() + " -w -t nat";
        String server = " -t " + web.clusterIp().ip() + ":80";
        return lab.variant.ipvs()
                ? List.of("ipvsadm -e" + server + " -r " + lab.net.remoteA.v4() + ":8080 -m -w 9")
                : List.of(
                        iptables + " -D KUBE-POSTROUTING 3",
                        iptables + " -R $(" + iptables
                                + " -S | grep -o -m1 'KUBE-SVC-.* -j DNAT' | cut -d' ' -f1) 2 -j RETURN");
    }

    @ParameterizedTest
    @MethodSource("edits")
    void theAuditFindsOneEditedOrDeletedRule(String edit) {
        lab.awaitIdle();
        List<String> before = lab.kernelState();
        double repairs = lab.metric(REPAIRS);

        lab.net.node.namespace().run("sh", "-ec", edit);

        // The audit rests 120 times as long as it took, and on a busy machine it takes long.
        await().atMost(Duration.ofMinutes(5))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> lab.metric(REPAIRS) > repairs);
        assertThat(lab.kernelState()).isEqualTo(before);
    }
}
