package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A Service that the kernel refuses affects only itself. */
@Tag("repair")
@Tag("slow-in-guest")
class IsolationIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String SET_ASIDE = "nodeplane_services_set_aside";

    private final Network net = lab.net;
    private final RestoreSpy spy = new RestoreSpy(lab.variant);

    @Test
    void itKeepsItsLastGoodRulesEvenAcrossARestartAndReturnsOnceItIsMended() {
        // IPVS refuses the broadcast address of the node's network. For iptables, the spy does.
        Host broadcast =
                new Host("broadcast", net.remoteB.namespace(), "192.168.50.255", net.remoteB.v6(), "node-b", false);
        spy.refuseRulesWith(broadcast.v4());
        var bad = lab.cluster.service("bad").backedBy(net.remoteA);
        var good = lab.cluster.service("good").backedBy(net.remoteA);
        lab.startProxy(spy);

        bad.backedBy(broadcast);
        good.backedBy(net.remoteB);

        lab.expect(net.localA, good.clusterIp(), net.remoteB);
        lab.expect(net.localA, bad.clusterIp(true), net.remoteB);
        assertThat(net.localA.survey(bad.clusterIp())).containsExactly("remoteA");
        lab.expectMetric(SET_ASIDE, 1);
        assertThat(lab.health("/healthz")).isEqualTo(200);
        await().untilAsserted(() ->
                assertThat(lab.eventsAbout(bad.name())).anyMatch(event -> event.startsWith("Warning ServiceSetAside")));
        assertThat(lab.eventsAbout(good.name())).isEmpty();

        lab.stopProxy();
        good.backedBy(net.localB);
        lab.launch(spy.watching(lab.variant.command(lab.withKubeconfig())));
        lab.awaitReady();

        lab.expect(net.localA, good.clusterIp(), net.localB);
        assertThat(net.localA.survey(bad.clusterIp())).containsExactly("remoteA");
        assertThat(lab.metric(SET_ASIDE)).isOne();

        bad.backedBy(net.localB);
        lab.expect(net.localA, bad.clusterIp(), net.localB);
        lab.expectMetric(SET_ASIDE, 0);
    }
}
