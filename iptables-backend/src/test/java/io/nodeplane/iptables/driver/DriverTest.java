package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class DriverTest {
    @Test
    void udpFrontendsAreFoundInKubeProxysRules() throws IOException {
        TableSnapshot snapshot = parse("""
                *nat
                :KUBE-SERVICES - [0:0]
                :KUBE-NODEPORTS - [0:0]
                :THEIRS - [0:0]
                -A KUBE-SERVICES -d 10.96.0.10/32 -p udp -m comment --comment "a/b cluster IP" -m udp --dport 53 -j KUBE-SVC-AAAAAAAAAAAAAAAA
                -A KUBE-SERVICES -d 10.96.0.11/32 -p tcp -m comment --comment "a/b cluster IP" -m tcp --dport 53 -j KUBE-SVC-AAAAAAAAAAAAAAAA
                -A KUBE-NODEPORTS -p udp -m comment --comment "a/b" -m udp --dport 30053 -j KUBE-EXT-AAAAAAAAAAAAAAAA
                -A KUBE-NODEPORTS -p udp -m udp --dport 29952:30207 -j KUBE-SVC-UDP-29952-30207
                -A THEIRS -d 10.96.0.12/32 -p udp -m udp --dport 53 -j KUBE-SVC-AAAAAAAAAAAAAAAA
                COMMIT
                """);

        assertThat(snapshot.udpFrontends())
                .extracting(IpPort::toString)
                .containsExactlyInAnyOrder("10.96.0.10:53", "0.0.0.0:30053");
    }

    @Test
    void whatStandsInANeighboursCommentIsNoRule() throws IOException {
        TableSnapshot snapshot = parse("""
                *nat
                :OUTPUT ACCEPT [0:0]
                -A OUTPUT -i odd"name -j RETURN
                -A OUTPUT -m comment --comment "say \\"hi\\"
                :KUBE-SERVICES - [0:0]
                *filter" -j RETURN
                -A OUTPUT -j ACCEPT
                COMMIT
                """);

        assertThat(snapshot.owned).isEmpty();
        assertThat(snapshot.sharedRules(List.of()))
                .hasSize(3)
                .allMatch(hook -> hook.builtIn().equals(ChainId.nat("OUTPUT")));
    }

    @Test
    void anOutlineStandsForOurHookOnlyWithTheSameCommentTargetAndSomeCondition() {
        Rule hook = Hook.forNewConnections("INPUT", ProxyChains.FILTER_SERVICES, "kubernetes service portals")
                .rule();
        Rule bare = Rule.of(ProxyChains.KUBELET_FIREWALL.jump());
        byte[] condition = {1};

        assertThat(Rule.outline(condition, "kubernetes service portals", "KUBE-SERVICES")
                        .standsFor(hook))
                .isTrue();
        assertThat(Rule.outline(new byte[0], "kubernetes service portals", "KUBE-SERVICES")
                        .standsFor(hook))
                .isFalse();
        assertThat(Rule.outline(condition, "theirs", "KUBE-SERVICES").standsFor(hook))
                .isFalse();
        assertThat(Rule.outline(condition, "kubernetes service portals", "THEIRS")
                        .standsFor(hook))
                .isFalse();
        assertThat(Rule.outline(new byte[0], "", "KUBE-FIREWALL").standsFor(bare))
                .isTrue();
        assertThat(Rule.outline(condition, "", "KUBE-FIREWALL").standsFor(bare)).isFalse();
    }

    @Test
    void aSharedChainGainsOurRuleAndIsNeverEmptied() throws IOException {
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        Driver driver = new Driver(
                new DryRunTools(IpFamily.IPV4, Flavor.NFT, written), new IptablesMetrics(new PrometheusRegistry()));

        Transaction transaction =
                driver.adopt(parse("*filter\n:KUBE-FIREWALL - [0:0]\n-A KUBE-FIREWALL -j LOG\nCOMMIT\n"));
        transaction.share(ProxyChains.KUBELET_FIREWALL.with(Rule.of(Target.DROP)));
        driver.commit(transaction);

        assertThat(written.toString(UTF_8)).isEqualTo("*filter\n-I KUBE-FIREWALL 1 -j DROP\nCOMMIT\n");
    }

    private static TableSnapshot parse(String save) throws IOException {
        TableSnapshot snapshot = new TableSnapshot(IpFamily.IPV4);
        ListingParser.parse(new ByteArrayInputStream(save.getBytes(UTF_8)), snapshot);
        return snapshot;
    }
}
