package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A conntrack table with no room for one more connection. */
@Tag("ipvs")
@Tag("slow")
class ConntrackFullIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final Path LIMIT = Path.of("/proc/sys/net/netfilter/nf_conntrack_max");
    private static final int SMALL = 600;

    private final Network net = lab.net;

    @ParameterizedTest
    @ValueSource(strings = {"iptables", "ipvs"})
    @EnabledIfEnvironmentVariable(
            named = "LAB_GUEST",
            matches = "1",
            disabledReason = "the limit is a setting of the whole machine")
    void theProxyKeepsUpAndSaysSo(String mode) throws IOException {
        var dns = lab.cluster.service("dns").protocol("UDP").backedBy(net.remoteA);
        lab.cluster
                .api()
                .events()
                .v1()
                .events()
                .inNamespace(LabService.NAMESPACE)
                .delete();
        lab.startProxy(lab.variant.inMode(mode));
        String usual = Files.readAllLines(LIMIT).getFirst();
        List<Flow> filling = new ArrayList<>();

        try (Flow resolver = net.localA.open(dns.clusterIp())) {
            // The kernel would evict an entry that is not assured, and leave the proxy nothing to clean.
            await().until(() -> resolver.ask(Host.PATIENCE).label().equals("remoteA")
                    && entriesTo(dns.clusterIp()).contains("ASSURED"));
            Files.writeString(LIMIT, Integer.toString(SMALL));
            do {
                filling.add(net.localA.open(Address.tcp(net.remoteA.v4(), Network.POD_PORT)));
                assertThat(filling).hasSizeLessThanOrEqualTo(2 * SMALL);
            } while (filling.getLast().ask(Duration.ofSeconds(2)) instanceof Outcome.Reached);
            await().until(() -> lab.proxy.log().contains("ConntrackTableFull"));
            assertThat(resolver.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
            assertThat(entriesTo(dns.clusterIp())).contains("src=" + net.remoteA.v4());

            dns.backedBy(net.remoteB);

            await().atMost(Duration.ofSeconds(60))
                    .until(() -> !entriesTo(dns.clusterIp()).contains("src=" + net.remoteA.v4()));
            assertThat(lab.proxy.log()).containsOnlyOnce("ConntrackTableFull");

            // A scrape and an Event need entries too.
            Files.writeString(LIMIT, Integer.toString(2 * SMALL));
            await().until(() -> resolver.ask(Host.PATIENCE).label().equals("remoteB"));
            assertThat(lab.metric("nodeplane_conntrack_entries ")).isBetween(0.9 * SMALL, 2.0 * SMALL);
            assertThat(lab.metric("nodeplane_conntrack_entries_limit ")).isEqualTo(2 * SMALL);
            // IPVS itself drops the entries of a server that it no longer has.
            assertThat(lab.metric("kubeproxy_conntrack_reconciler_deleted_entries_total"))
                    .isGreaterThanOrEqualTo(mode.equals("ipvs") ? 0 : 1);
            assertThat(lab.health("/livez")).isEqualTo(200);
            await().untilAsserted(() -> assertThat(lab.eventsAbout(Network.NODE_NAME))
                    .anyMatch(event ->
                            event.startsWith("Warning ConntrackTableFull") && event.contains("limit of " + SMALL)));
        } finally {
            Files.writeString(LIMIT, usual);
            filling.forEach(Flow::close);
            net.node.namespace().run("conntrack", "-F");
        }
    }

    private String entriesTo(Address frontend) {
        return net.node.namespace().run("conntrack", "-L", "-p", "udp", "--orig-dst", frontend.ip());
    }
}
