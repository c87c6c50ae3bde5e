package io.nodeplane.it;

import static io.nodeplane.lab.Outcome.SILENCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.it.Traffic.Client;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whom a load balancer's source ranges admit. */
abstract class SourceRangeCases {
    private final Lab lab = ServicePacketsIT.lab;
    private final Network net = lab.net;
    private final Cluster cluster = lab.cluster;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("smoke")
    void sourceRangesGuardTheLoadBalancerIpAlone(boolean v6) {
        var web = cluster.service("web")
                .exposed()
                .sourceRanges(" 192.168.50.96/28 ", "fd00:50::100/124")
                .backedBy(net.remoteA);
        lab.settle();

        lab.expect(net.outsider, web.loadBalancerIp(v6), net.remoteA);
        List<Outcome> outcomes = Client.connectAtOnce(Stream.of(net.stranger, net.localA, net.node)
                .map(host -> new Client(host, web.loadBalancerIp(v6)))
                .toList());
        assertThat(outcomes).startsWith(SILENCE, SILENCE).doesNotHaveAnyElementsOfTypes(Outcome.Reached.class);
        lab.expect(net.stranger, web.externalIp(v6), net.remoteA);
        lab.expect(net.stranger, web.nodePort(v6 ? net.node.v6() : net.node.v4()), net.remoteA);
    }

    @Test
    void aSourceRangeThatHoldsTheNodeAdmitsIt() {
        var web =
                cluster.service("web").exposed().sourceRanges("192.168.50.0/27").backedBy(net.remoteA);

        lab.expect(net.node, web.loadBalancerIp(false), net.remoteA);
    }

    @Test
    void sourceRangesOfOneFamilyCloseTheOther() {
        var web = cluster.service("web")
                .exposed()
                .sourceRanges("192.168.50.96/28")
                .backedBy(net.remoteA);
        lab.settle();

        assertThat(net.stranger.connect(web.loadBalancerIp(true)).label())
                .isEqualTo(lab.variant.upstream() ? "remoteA" : "silence");
    }

    @Test
    void aSourceRangeOfEverythingAdmitsEveryone() {
        var web = cluster.service("web").exposed().sourceRanges("0.0.0.0/0").backedBy(net.remoteA);
        lab.settle();

        assertThat(net.stranger.connect(web.loadBalancerIp(false)).label()).isEqualTo("remoteA");
    }
}
