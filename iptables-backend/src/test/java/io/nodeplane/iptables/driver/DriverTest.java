package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class DriverTest {
    @Test
    void udpFrontendsAreFoundInKubeProxysRules() throws IOException {
        Snapshot snapshot = parse("""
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
        Snapshot snapshot = parse("""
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
        assertThat(snapshot.hooks).hasSize(3).allMatch(hook -> hook.builtIn().equals(ChainId.nat("OUTPUT")));
    }

    @Test
    void hooksInATableThatCannotBePrintedAreLookedUpRatherThanDoubled() throws IOException {
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        Driver driver = new Driver(
                new DryRun(IpFamily.IPV4, Flavor.NFT, written), new IptablesMetrics(new PrometheusRegistry()));

        Transaction transaction = driver.adopt(parse("# Table `nat' is incompatible, use 'nft' tool.\n"));
        transaction.declare(ProxyChains.NAT_SERVICES.with());
        transaction.hook(Hook.of("OUTPUT", ProxyChains.NAT_SERVICES, "kubernetes service portals"));
        driver.commit(transaction);

        assertThat(written.toString(UTF_8)).isEqualTo("*nat\n:KUBE-SERVICES - [0:0]\nCOMMIT\n");
    }

    @Test
    void aSharedChainThatCannotBePrintedIsNotEmptied() throws IOException {
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        Driver driver = new Driver(
                new DryRun(IpFamily.IPV4, Flavor.NFT, written), new IptablesMetrics(new PrometheusRegistry()));

        Transaction transaction = driver.adopt(parse("# Table `filter' is incompatible, use 'nft' tool.\n"));
        transaction.share(ChainId.filter("KUBE-FIREWALL").with());
        driver.commit(transaction);

        assertThat(written.toString(UTF_8)).isEmpty();
    }

    private static Snapshot parse(String save) throws IOException {
        return Snapshot.parse(IpFamily.IPV4, new ByteArrayInputStream(save.getBytes(UTF_8)));
    }
}
