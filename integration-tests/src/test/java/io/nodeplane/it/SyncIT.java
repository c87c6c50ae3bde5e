package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Backing;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What iptables mode writes, and what it does when a write fails or is undone. */
@Tag("iptables")
class SyncIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final RestoreSpy spy = new RestoreSpy(lab.variant);
    private final LabService web = lab.cluster.service("web").backedBy(net.remoteA);

    @Test
    void anEndpointChangeRewritesOneChainAndAnIdleUpdateNone() {
        start();
        web.edit(service -> service.getMetadata().setAnnotations(Map.of("note", "changes no rule")));
        web.backedBy(net.remoteA);

        web.backedBy(net.remoteB);
        lab.expect(net.localA, web.clusterIp(true), net.remoteB);

        List<String> written = spy.take()
                .lines()
                .filter(line -> line.startsWith(":") || line.startsWith("#"))
                .toList();
        assertThat(written)
                .hasSize(4)
                .filteredOn(line -> line.startsWith(":KUBE-SVC-"))
                .hasSize(2);
    }

    @Test
    void aFailingRestoreMakesTheProxyUnhealthyUntilItsChangesAreIn() {
        start("--iptables-sync-period=500ms");
        spy.breakRestores();

        web.backedBy(net.remoteB);

        await().until(() -> lab.health("/livez") == 503);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        lab.expectLog("made to fail");
        assertThat(lab.metric("kubeproxy_sync_proxy_rules_iptables_partial_restore_failures_total"))
                .isPositive();

        spy.mendRestores();

        lab.expect(net.localA, web.clusterIp(), net.remoteB);
        await().until(() -> lab.health("/livez") == 200);
    }

    @Test
    void aSlicesWeightSetsItsShare() {
        start();
        web.withSlice("heavy", Map.of("nodeplane.io/weight", "4"), Backing.ready(net.remoteB));
        lab.settle();

        // Five standard deviations around 400.
        assertThat(Stream.generate(() -> net.localA.connect(web.clusterIp()).label())
                        .limit(500)
                        .filter("remoteB"::equals)
                        .count())
                .isBetween(355L, 445L);
    }

    @Test
    void aMinimumSyncPeriodThatWasSetIsHonoured() {
        lab.launch(lab.variant.command(lab.withKubeconfig("--iptables-min-sync-period=3s")));
        lab.awaitReady();
        web.backedBy(net.remoteB);
        lab.expect(net.localA, web.clusterIp(true), net.remoteB);
        lab.awaitIdle();
        double first = lab.metric("kubeproxy_sync_proxy_rules_last_timestamp_seconds{ip_family=\"IPv6\"}");

        web.backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(true), net.remoteA);

        await().until(() ->
                lab.metric("kubeproxy_sync_proxy_rules_last_timestamp_seconds{ip_family=\"IPv6\"}") >= first + 3);
    }

    @Test
    void aNeighboursRulesAndTheirOrderOutliveASyncAndACleanup() {
        start();
        lab.iptables("-t", "nat", "-N", "CNI-HOSTPORT");
        lab.iptables(
                "-t",
                "nat",
                "-A",
                "CNI-HOSTPORT",
                "-m",
                "comment",
                "--comment",
                "two \"lines\"\nCOMMIT",
                "-j",
                "KUBE-MARK-MASQ");
        lab.iptables("-t", "nat", "-I", "PREROUTING", "-d", "192.0.2.1", "-j", "CNI-HOSTPORT");
        List<String> before = lab.rules();

        lab.restartProxy();
        assertThat(lab.rules()).isEqualTo(before);

        lab.cleanUp();
        assertThat(lab.rules())
                .containsAll(before.stream()
                        .filter(rule -> rule.contains("CNI-HOSTPORT"))
                        .toList())
                .allMatch(rule -> rule.matches(".*(CNI-HOSTPORT|KUBE-MARK-MASQ|KUBE-FIREWALL).*"))
                .contains("iptables nat -A KUBE-MARK-MASQ -j MARK --set-xmark 0x4000/0x4000");
    }

    @Test
    void ofTwoServicesOnOneAddressTheOlderWinsAndTheOtherIsTold() {
        start();
        var older = lab.cluster.service("a-older").exposed().backedBy(net.remoteA);
        Address shared = older.externalIp(false);
        var newer = lab.cluster
                .service("b-newer")
                .with(spec -> spec.setExternalIPs(List.of(shared.ip())))
                .backedBy(net.remoteB);
        lab.settle();

        lab.expect(net.outsider, shared, net.remoteA);
        await().untilAsserted(() -> assertThat(lab.eventsAbout(newer.name()))
                .anyMatch(event -> event.startsWith("Warning AddressConflict") && event.contains(older.name())));

        older.delete();
        lab.expect(net.outsider, shared, net.remoteB);
    }

    private void start(String... flags) {
        lab.startProxy(spy, flags);
        lab.awaitIdle();
        spy.take();
    }
}
