package io.nodeplane.it;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.Taint;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.json.JsonMapper;

/** What probes, dashboards and people see of the running proxy. */
@Tag("daemon")
class InterfaceIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String PROGRAMMED = "kubeproxy_network_programming_duration_seconds_count";
    private static final String LOCALHOST_PACKETS = "kubeproxy_iptables_localhost_nodeports_accepted_packets_total";

    private final Host node = lab.net.node;

    @Test
    void everyKubeProxyMetricExistsWithItsLabelsAndBuckets() {
        Set<String> upstream = seriesAfterSomeWork(lab.variant.asUpstream());
        assertThat(upstream).hasSizeGreaterThan(100);

        assertThat(seriesAfterSomeWork(lab.variant)).containsAll(upstream);
        assertThat(lab.metrics())
                .contains(
                        "rest_client_requests_total{code=\"200\"",
                        "rest_client_request_duration_seconds_bucket",
                        "process_cpu_seconds_total",
                        "process_resident_memory_bytes",
                        "jvm_memory_used_bytes");
        assertThat(lab.metric(PROGRAMMED)).as(PROGRAMMED).isGreaterThanOrEqualTo(2);
        assertThat(lab.metric(LOCALHOST_PACKETS)).as(LOCALHOST_PACKETS).isPositive();
        assertThat(
                        lab.metric(
                                "kubeproxy_sync_proxy_rules_no_local_endpoints_total{ip_family=\"IPv4\",traffic_policy=\"internal\"}"))
                .isEqualTo(2);
        assertThat(lab.metric("kubeproxy_sync_proxy_rules_iptables_total{ip_family=\"IPv4\",table=\"nat\"}"))
                .isEqualTo((double) lab.rules().stream()
                        .filter(rule -> rule.startsWith("iptables nat -A KUBE-"))
                        .count());
    }

    @Test
    void theStatusRoutesAnswerAsKubeProxysDo() {
        lab.startProxy(lab.variant.asUpstream());
        List<String> upstream = statusRoutes();

        lab.startProxy();

        assertThat(statusRoutes()).isEqualTo(upstream);
        assertThat(node.get("127.0.0.1", 10249, "/configz").body())
                .contains("\"kubeproxy.config.k8s.io\"", Network.CLUSTER_CIDRS);
        lab.awaitReady();
        assertThat(lab.net.outsider.get(node.v4(), 10249, "/metrics").status()).isZero();
    }

    @Test
    void aNodeThatIsAboutToBeRemovedFailsHealthzButNotLivez() {
        lab.startProxy();
        try {
            lab.cluster.editNode(object -> object.getSpec()
                    .setTaints(List.of(new Taint("NoSchedule", "ToBeDeletedByClusterAutoscaler", null, "1"))));

            await().until(() -> lab.health("/healthz") == 503);
            assertThat(lab.health("/livez")).isEqualTo(200);
        } finally {
            lab.cluster.editNode(object -> object.getSpec().setTaints(List.of()));
        }
        await().until(() -> lab.health("/healthz") == 200);
    }

    @Test
    void aTakenPortGivesAnEventAndIsRetried() {
        lab.stopProxy();
        var web = lab.cluster.service("web").externalLocal().backedBy(lab.net.localB);
        try (var _ = new Responder("squatter", node.namespace(), Address.tcp("127.0.0.1", 10249));
                var _ = new Responder("squatter", node.namespace(), Address.tcp(node.v4(), web.healthCheckPort()))) {
            lab.startProxy();

            await().untilAsserted(() -> assertThat(lab.eventsAbout(Network.NODE_NAME))
                    .anyMatch(event -> event.startsWith("Normal Starting"))
                    .anyMatch(event -> event.startsWith("Warning FailedToStartMetricServer")));
            await().untilAsserted(() -> assertThat(lab.eventsAbout(web.name()))
                    .anyMatch(event -> event.startsWith("Warning FailedToStartServiceHealthcheck")));
        }

        await().until(() -> node.get("127.0.0.1", 10249, "/proxyMode").status() == 200);
        await().until(() -> node.get(node.v4(), web.healthCheckPort(), "/").status() == 200);
    }

    @Test
    void aNewNodeAddressEndsTheProcessAndLeavesTheRules() {
        lab.startProxy();
        lab.awaitIdle();
        List<String> before = lab.rules();
        try {
            lab.cluster.editNode(
                    object -> object.getStatus().getAddresses().getFirst().setAddress(Network.SECOND_NODE_ADDRESS));

            assertThat(lab.proxy.awaitExit()).isEqualTo(1);
            assertThat(lab.proxy.log()).contains("has the new addresses");
            assertThat(lab.rules()).isEqualTo(before);
        } finally {
            lab.cluster.editNode(
                    object -> object.getStatus().getAddresses().getFirst().setAddress(node.v4()));
        }
    }

    @Test
    void aKubeadmConfigFileRunsBothProxiesAndAnEditEndsOurs() {
        Path config = Scratch.write(
                Scratch.folder("config").resolve("config.conf"), """
                apiVersion: kubeproxy.config.k8s.io/v1alpha1
                kind: KubeProxyConfiguration
                clientConnection: {kubeconfig: "%s", qps: 0, burst: 0}
                clusterCIDR: 10.244.0.0/16
                conntrack: {maxPerCore: 0, min: null, tcpCloseWaitTimeout: 17m, udpTimeout: 0s}
                iptables: {masqueradeBit: null, minSyncPeriod: 0s, syncPeriod: 0s}
                mode: ""
                """.formatted(lab.plane.proxyKubeconfig()));
        for (Variant variant : List.of(lab.variant.asUpstream(), lab.variant)) {
            node.namespace().set("net.netfilter.nf_conntrack_tcp_timeout_close_wait", "60");
            lab.launch(variant.bareCommand(List.of("--config=" + config, "--hostname-override=" + Network.NODE_NAME)));
            lab.settle();
            assertThat(node.namespace().get("net.netfilter.nf_conntrack_tcp_timeout_close_wait"))
                    .isEqualTo("1020");
        }

        Scratch.write(config, Scratch.read(config) + "oomScoreAdj: 0\n");

        assertThat(lab.proxy.awaitExit()).isEqualTo(1);
        assertThat(lab.proxy.log()).contains("has changed");
    }

    @Test
    void whatKubeProxysNftablesModeLeftIsRemovedAfterASwitchAndByACleanup() {
        var web = lab.cluster.service("web").exposed().backedBy(lab.net.remoteA);
        node.namespace().run("nft", "add", "table", "ip", "neighbour");

        lab.startProxy(lab.variant.asUpstream().inMode("nftables"));
        try (Traffic traffic = new Traffic(List.of(
                new Traffic.Client(lab.net.localA, web.clusterIp()),
                new Traffic.Client(lab.net.outsider, web.externalIp(true))))) {
            lab.startProxy();

            await().untilAsserted(() -> assertThat(node.namespace().run("nft", "list", "tables"))
                    .contains("neighbour")
                    .doesNotContain("kube-proxy"));
            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }

        lab.startProxy(lab.variant.asUpstream().inMode("nftables"));
        lab.cleanUp();
        assertThat(node.namespace().run("nft", "list", "tables"))
                .contains("neighbour")
                .doesNotContain("kube-proxy");
    }

    @Test
    void jsonLogsAreOneObjectALine() {
        lab.startProxy("--logging-format=json");
        lab.stopProxy(); // Or the last line could be read half written.

        assertThat(lab.proxy.log().lines())
                .isNotEmpty()
                .allSatisfy(
                        line -> assertThat(JsonMapper.shared().readTree(line).has("msg"))
                                .isTrue());
    }

    /** Each answer with its times blanked out. */
    private List<String> statusRoutes() {
        return Stream.of(
                        lab.net.outsider.get(node.v4(), 10256, "/healthz"),
                        lab.net.outsider.get(node.v6(), 10256, "/livez"),
                        node.get("127.0.0.1", 10256, "/other"),
                        node.get("127.0.0.1", 10249, "/proxyMode"),
                        node.get("127.0.0.1", 10249, "/healthz"))
                .map(page -> page.status() + " "
                        + page.headers()
                                .lines()
                                .filter(header -> header.matches("(x-)?content-type.*"))
                                .sorted()
                                .toList()
                        + " "
                        + page.body()
                                .replaceAll("\\d{4}-[\\d-]+T[\\d:.]+Z", "TIME")
                                .strip())
                .toList();
    }

    private Set<String> seriesAfterSomeWork(Variant variant) {
        lab.startProxy(variant);
        lab.cluster
                .service("local")
                .with(spec -> spec.setInternalTrafficPolicy("Local"))
                .backedBy(lab.net.remoteA);
        var dns = lab.cluster.service("dns").protocol("UDP").exposed().backedBy(lab.net.remoteA);
        lab.expect(node, dns.nodePort("127.0.0.1"), lab.net.remoteA);
        lab.settle();
        // A change to time in each family. Whether a new Service's slices come before it or with it is chance.
        dns.backedBy(lab.net.remoteB);
        lab.settle();
        if (!variant.upstream()) {
            lab.awaitIdle();
        }
        statusRoutes();
        return lab.metrics()
                .lines()
                .filter(line -> line.startsWith("kubeproxy_"))
                .map(line -> line.substring(0, line.lastIndexOf(' ')).replaceAll("(le=\"\\d+)\\.0\"", "$1\""))
                .collect(toSet());
    }
}
