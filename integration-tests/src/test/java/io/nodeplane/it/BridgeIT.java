package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.NftListing;
import io.nodeplane.lab.Outcome;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The table that a stop in nftables mode leaves for a while. {@link NftablesSwitchIT} has the swaps that need it. */
@Tag("nftables")
class BridgeIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final Duration LIFETIME = Duration.ofMinutes(3);
    private static final List<Boolean> FAMILIES = List.of(false, true);

    private final Network net = lab.net;
    private final Namespace node = net.node.namespace();

    @Test
    void itServesByItselfAndKeepsToSourceRangesAndPolicies() {
        var guarded = lab.cluster
                .service("guarded")
                .externalLocal()
                .sticky(600)
                .sourceRanges("192.168.50.96/28", "fd00:50::100/128")
                .backedBy(net.localB, net.remoteA);
        var hairpin = lab.cluster.service("hairpin").exposed().backedBy(net.localA);
        lab.startProxy();

        lab.terminateProxy();
        deleteTheSharedTables();

        for (boolean v6 : FAMILIES) {
            lab.expectSource(net.outsider, guarded.loadBalancerIp(v6), net.localB, net.outsider);
            lab.expect(net.stranger, guarded.loadBalancerIp(v6), Outcome.SILENCE);
            lab.expect(net.localA, hairpin.clusterIp(v6), net.localA);
            lab.expect(net.node, hairpin.clusterIp(v6), net.localA);
        }
    }

    @Test
    void theNextNodeplaneInEitherModeAndCleanupRemoveIt() {
        lab.startProxy();
        for (String mode : List.of("nftables", "iptables")) {
            lab.terminateProxy();
            assertThat(bridges()).hasSize(2);
            assertThat(lab.proxy.log()).contains("Left an IPv4 bridge for 3 minutes");
            lab.startProxy(lab.variant.inMode(mode));
            assertThat(bridges()).isEmpty();
        }

        lab.startProxy();
        lab.terminateProxy();
        lab.cleanUp();
        assertThat(bridges()).isEmpty();
    }

    @Test
    @Tag("slow")
    void itYieldsToKubeProxyAndThenExpires() {
        var moving = lab.cluster.service("moving").backedBy(net.remoteA);
        var deleted = lab.cluster.service("deleted").backedBy(net.remoteA);
        lab.startProxy();
        lab.terminateProxy();
        moving.backedBy(net.remoteB);
        deleted.delete();

        lab.startProxy(lab.variant.inMode("iptables").asUpstream());

        for (boolean v6 : FAMILIES) {
            lab.expect(net.localA, moving.clusterIp(v6), net.remoteB);
            lab.expect(net.localA, deleted.clusterIp(v6), net.remoteA);
        }
        await().atMost(LIFETIME.plusSeconds(10))
                .pollInterval(Duration.ofSeconds(2))
                .untilAsserted(() -> assertThat(FAMILIES)
                        .noneMatch(v6 -> net.localA.connect(deleted.clusterIp(v6)) instanceof Outcome.Reached));
    }

    @Test
    void aTableThatGoesWhileTheProcessEndsIsNotBroughtBack() {
        var web = lab.cluster.service("web").backedBy(net.remoteA);
        lab.startProxy();

        ProcessHandle.of(lab.proxy.pid()).orElseThrow().destroy();
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5))
                .until(() -> lab.proxy.log().contains("Left an"));
        deleteTheSharedTables();
        assertThat(lab.proxy.awaitExit()).isZero();

        assertThat(NftListing.of(node)).isEmpty();
        FAMILIES.forEach(v6 -> lab.expect(net.localA, web.clusterIp(v6), net.remoteA));
    }

    /** As kube-proxy does when it starts in another mode. */
    private void deleteTheSharedTables() {
        node.run("nft", "delete table ip kube-proxy; delete table ip6 kube-proxy");
    }

    private List<String> bridges() {
        return node.run("nft", "list", "tables")
                .lines()
                .filter(table -> table.endsWith(" nodeplane-bridge"))
                .toList();
    }
}
