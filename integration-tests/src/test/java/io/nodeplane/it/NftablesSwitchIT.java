package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.KernelState;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.NftListing;
import io.nodeplane.lab.Variant;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Between nftables mode and iptables mode, ours and kube-proxy's. {@link OlderKernelIT} has IPVS mode. */
@Tag("nftables")
class NftablesSwitchIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static Switches switches;

    private final Variant nftables = lab.variant;

    @BeforeAll
    static void createServices() {
        switches = new Switches(lab);
    }

    @BeforeEach
    void startInNftablesMode() {
        lab.cleanUp();
        lab.startProxy();
    }

    @ParameterizedTest
    @ValueSource(strings = {"nft", "legacy"})
    void toIptablesModeAndBack(String tools) {
        Variant iptables = new Variant(false, "iptables", tools);

        switches.underTrafficTo(iptables);
        assertThat(NftListing.of(lab.net.node.namespace())).isEmpty();

        switches.underTrafficTo(nftables);
        assertThat(new KernelState(lab.net.node.namespace(), iptables).rules())
                .allMatch(rule -> rule.contains("KUBE-FIREWALL"));
    }

    @Test
    void toKubeProxysNftablesModeAndBack() {
        switches.underTrafficTo(nftables.asUpstream());
        assertThat(switches.rules())
                .filteredOn(rule -> rule.matches(".* chain (nat|filter)-.*"))
                .isNotEmpty()
                .noneMatch(rule -> rule.contains("np-"));

        switches.underTrafficTo(nftables);
        assertEqualsAColdStart();
    }

    /** kube-proxy deletes our table as it starts. */
    @ParameterizedTest
    @ValueSource(strings = {"nft", "legacy"})
    void toKubeProxysIptablesModeAndBack(String tools) {
        switches.underTrafficTo(new Variant(true, "iptables", tools));
        assertThat(NftListing.of(lab.net.node.namespace())).isEmpty();
        switches.underTrafficTo(nftables);
        assertEqualsAColdStart();
    }

    @Test
    @Tag("slow")
    void toKubeProxysIptablesModeByWayOfOursAndBack() {
        switches.underTrafficTo(nftables.inMode("iptables"));
        switches.underTrafficTo(nftables.inMode("iptables").asUpstream());

        switches.underTrafficTo(nftables);
        assertEqualsAColdStart();
    }

    @ParameterizedTest
    @ValueSource(strings = {"nftables", "iptables"})
    void itGivesWayToALiveKubeProxyAndLeavesNoStaleRule(String mode) {
        Network net = lab.net;
        var web = lab.cluster.service("web").backedBy(net.remoteA);
        lab.settle();
        try (Daemon _ =
                net.node.namespace().start(nftables.asUpstream().inMode(mode).command(lab.withKubeconfig()))) {
            lab.expectLog("another proxy is running on this node");
            web.backedBy(net.remoteB);
            lab.expect(net.localA, web.clusterIp(), net.remoteB);
            await().untilAsserted(() ->
                    assertThat(switches.rules()).noneMatch(rule -> rule.contains("chain nat-output: jump np-")));
        }

        lab.settle();
        lab.awaitReady();
        assertEqualsAColdStart();
    }

    private static void assertEqualsAColdStart() {
        lab.awaitIdle();
        List<String> adopted = switches.rules();
        lab.cleanUp();
        assertThat(switches.rules()).isEmpty();
        lab.restartProxy();
        assertThat(adopted).isEqualTo(switches.rules());
    }
}
