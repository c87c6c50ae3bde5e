package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Backing;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Shell;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is particular to IPVS mode, read back with ipvsadm and ipset. */
@Tag("ipvs")
class IpvsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String SCHEDULER = "nodeplane.io/ipvs-scheduler";
    private static final String WEIGHT = "nodeplane.io/weight";
    private static RestoreSpy spy;

    private final Network net = lab.net;
    private final Namespace node = net.node.namespace();

    @BeforeAll
    static void startProxy() {
        spy = new RestoreSpy(lab.variant);
        lab.startProxy(
                spy,
                "--ipvs-strict-arp",
                "--ipvs-tcp-timeout=1000s",
                "--ipvs-tcpfin-timeout=1s",
                "--ipvs-udp-timeout=70s",
                "--ipvs-service-metrics");
    }

    @Test
    void theIndependentToolsReadBackWhatWeWrote() {
        var web = lab.cluster
                .service("web")
                .exposed()
                .sourceRanges("192.168.50.96/28")
                .backedBy(net.localA);
        lab.settle();
        String vip = web.clusterIp().ip();

        assertThat(lab.ipvsState())
                .contains(
                        "-A -t " + vip + ":80 -s rr",
                        "-a -t " + vip + ":80 -r " + net.localA.v4() + ":8080 -m -w 1",
                        "-A -t " + net.node.v4() + ":" + web.nodePort("").port() + " -s rr",
                        "bound " + vip + "/32",
                        "bound " + web.clusterIp(true).ip() + "/128",
                        "create KUBE-CLUSTER-IP hash:ip,port family inet maxelem 65536",
                        "create KUBE-6-LOAD-BALANCER-SOURCE-CID hash:ip,port,net family inet6 maxelem 65536",
                        "create KUBE-NODE-PORT-TCP bitmap:port range 0-65535",
                        "add KUBE-CLUSTER-IP " + vip + ",tcp:80",
                        "add KUBE-LOOP-BACK %1$s,tcp:8080,%1$s".formatted(net.localA.v4()),
                        "add KUBE-LOAD-BALANCER-SOURCE-CIDR "
                                + web.loadBalancerIp(false).ip() + ",tcp:80,192.168.50.96/28");
        assertThat(node.run("ipvsadm", "-L", "--timeout")).contains("1000 1 70");
        assertThat(Stream.of(
                                "vs.conntrack",
                                "vs.expire_nodest_conn",
                                "vs.expire_quiescent_template",
                                "conf.all.arp_ignore",
                                "conf.all.arp_announce")
                        .map(name -> node.get("net.ipv4." + name)))
                .containsExactly("1", "1", "1", "1", "2");
        assertThat(node.run("ip", "link", "show", "kube-ipvs0")).contains("state DOWN");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aServiceAddressExposesNoPortOfTheHost(boolean v6) {
        var web = lab.cluster.service("web").externalLocal().backedBy(net.localB);
        lab.settle();
        lab.awaitIdle(); // The health check port opens after the rules.

        for (Host client : List.of(net.outsider, net.localA, net.node)) {
            // The external addresses are not this node's at all, but their aliases are.
            for (String ip :
                    List.of(web.clusterIp(v6).ip(), aliasOf(web.externalIp(v6)), aliasOf(web.loadBalancerIp(v6)))) {
                boolean dropped =
                        client.equals(net.node) && !ip.equals(web.clusterIp(v6).ip());
                assertThat(client.get(ip, 10256, "/healthz").body())
                        .as("%s to %s", client, ip)
                        .contains(dropped ? "Connect timed out" : "refused");
            }
            assertThat(client.get(web.clusterIp(v6).ip(), web.healthCheckPort(), "/")
                            .body())
                    .contains("refused");
        }
        assertThat(net.outsider
                        .get(web.loadBalancerIp(v6).ip(), web.healthCheckPort(), "/")
                        .status())
                .isEqualTo(200);
        assertThat(Traffic.Client.connectAtOnce(Stream.of(net.outsider, net.localA, net.node)
                        .flatMap(client -> Stream.of(web.externalIp(v6), web.loadBalancerIp(v6))
                                .map(frontend -> new Traffic.Client(client, frontend.withPort(10256))))
                        .toList()))
                .doesNotHaveAnyElementsOfTypes(Outcome.Reached.class)
                .doesNotContain(Outcome.REFUSED);
    }

    @Test
    void everySetHasTheOldestRevisionThatServes() {
        assertThat(node.run("ipset", "list", "-terse")
                        .replace("\nRevision:", "")
                        .lines()
                        .filter(line -> line.startsWith("Type: ")))
                .containsOnly(
                        "Type: bitmap:port 0",
                        "Type: hash:ip 0",
                        "Type: hash:ip,port 1",
                        "Type: hash:ip,port,ip 1",
                        "Type: hash:ip,port,net 1");
    }

    @Test
    void theNodesOwnAddressAndTheApiServersAreNeverBound() {
        node.ip("addr add 192.168.50.30/24 dev eth0");
        lab.cluster
                .service("web")
                .with(spec -> spec.setExternalIPs(List.of("192.168.50.30", ControlPlane.ADDRESS)))
                .backedBy(net.remoteA);
        lab.settle();

        assertThat(lab.ipvsState())
                .doesNotContain("bound 192.168.50.30/32", "bound " + ControlPlane.ADDRESS + "/32")
                .contains("bound 10.96.0.1/32");
        lab.expect(net.outsider, Address.tcp("192.168.50.30", 80), net.remoteA);
        assertThat(net.outsider.get("192.168.50.30", 10256, "/healthz").status())
                .isEqualTo(200);
    }

    @Test
    void aRemovedEndpointDrainsRegainsItsWeightAndGoesWhenIdle() {
        var web = lab.cluster.service("web").backedBy(net.remoteA);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        String real = "-a -t " + web.clusterIp().ip() + ":80 -r " + net.remoteA.v4() + ":8080 -m -w ";
        spy.take();
        try (Flow held = net.localA.open(web.clusterIp())) {
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");

            web.backedBy(net.remoteB);
            await().untilAsserted(() -> assertThat(lab.ipvsState()).contains(real + "0"));
            web.backedBy(net.remoteA);
            await().untilAsserted(() -> assertThat(lab.ipvsState()).contains(real + "1"));
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
        }
        assertThat(spy.take()).as("restores for endpoint changes").isEmpty();

        var unused = lab.cluster.service("unused").backedBy(net.remoteA);
        lab.settle();
        unused.backedBy(net.remoteB);
        await().untilAsserted(() -> assertThat(lab.ipvsState())
                .noneMatch(line -> line.contains(unused.clusterIp().ip() + ":80 -r " + net.remoteA.v4())));
    }

    @ParameterizedTest
    @CsvSource({"mh, 'mh-fallback,mh-port'", "sh, sh-fallback"})
    void aHashingSchedulerFallsBackPastADrainingServer(String scheduler, String flags) {
        var web = annotated(SCHEDULER, scheduler).backedBy(net.remoteA, net.remoteB);
        lab.settle();
        assertThat(lab.ipvsState()).contains("-A -t " + web.clusterIp().ip() + ":80 -s " + scheduler + " -b " + flags);
        try (Flow held = net.localA.open(web.clusterIp())) {
            Host other = held.ask(Lab.PATIENCE).label().equals("remoteA") ? net.remoteB : net.remoteA;

            web.backedBy(other);

            lab.expect(net.localA, web.clusterIp(), other);
        }
    }

    @Test
    void aSlicesWeightSetsItsShare() {
        var web = annotated(SCHEDULER, "wrr")
                .backedBy(net.remoteA)
                .withSlice("heavy", Map.of(WEIGHT, "4"), Backing.ready(net.remoteB));
        lab.settle();

        assertThat(Stream.generate(() -> net.localA
                                .connect(web.clusterIp(), Lab.PATIENCE)
                                .label())
                        .limit(50)
                        .filter("remoteB"::equals))
                .hasSize(40);
    }

    @ParameterizedTest
    @ValueSource(strings = {"nosuch", "none", "rr\n../x"})
    void aBadAnnotationGivesAnEventAndTheDefault(String text) {
        var web = annotated(SCHEDULER, text).withSlice("main", Map.of(WEIGHT, text), Backing.ready(net.remoteA));

        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        assertThat(lab.ipvsState())
                .contains(
                        "-A -t " + web.clusterIp().ip() + ":80 -s rr",
                        "-a -t " + web.clusterIp().ip() + ":80 -r " + net.remoteA.v4() + ":8080 -m -w 1");
        await().untilAsserted(() -> assertThat(lab.eventsAbout(web.name()))
                .allMatch(event -> event.startsWith("Warning InvalidAnnotation"))
                .anyMatch(event -> event.contains("scheduler"))
                .anyMatch(event -> event.contains(WEIGHT)));
    }

    @Test
    void eachServicesTrafficIsCounted() {
        var web = lab.cluster.service("web").exposed().backedBy(net.remoteA);
        lab.settle();

        Stream.of(web.clusterIp(), web.externalIp(false), web.nodePort(net.node.v4()))
                .forEach(frontend -> net.localA.connect(frontend, Lab.PATIENCE));

        String labels =
                "_total{ip_family=\"IPv4\",port_name=\"main\",protocol=\"TCP\",service_name=\"" + web.name() + '"';
        lab.expectMetric("nodeplane_service_connections" + labels, 3);
        await().untilAsserted(() -> assertThat(
                        Stream.of("received_packets", "sent_packets", "received_bytes", "sent_bytes")
                                .map(name -> lab.metric("nodeplane_service_" + name + labels)))
                .allMatch(value -> value >= 6));
    }

    @Test
    void aMissingSchedulerIsNamedAndChangesNothing() {
        try (Namespace empty = new Namespace("empty")) {
            Shell.Result result = empty.attempt(lab.variant.command(List.of("--init-only", "--ipvs-scheduler=nosuch")));

            assertThat(result.output().lines())
                    .singleElement()
                    .asString()
                    .contains("needs the kernel module ip_vs_nosuch");
            assertThat(result.status()).isEqualTo(1);
            assertThat(empty.run("sh", "-c", "ipvsadm -S; ipset save; ip link show type dummy")
                            + empty.get("net.ipv4.vs.conntrack"))
                    .isEqualTo("0");
        }
    }

    @Test
    @EnabledIfEnvironmentVariable(
            named = "LAB_GUEST",
            matches = "1",
            disabledReason = "it changes settings of the whole kernel")
    void initOnlyLoadsTheSchedulersModuleAndSizesTheConntrackTable() {
        Shell.attempt(
                        lab.variant.bareCommand(List.of(
                                "--proxy-mode=ipvs", "--ipvs-scheduler=sed", "--init-only", "--conntrack-min=262144")),
                        "")
                .orThrow();

        assertThat(Shell.run("cat", "/proc/modules")).contains("ip_vs_sed");
        assertThat(Shell.run("cat", "/proc/sys/net/netfilter/nf_conntrack_max").strip())
                .isEqualTo("262144");
        assertThat(Integer.parseInt(Shell.run("cat", "/sys/module/nf_conntrack/parameters/hashsize")
                        .strip()))
                .isGreaterThanOrEqualTo(65536);

        // Outside the first network namespace the limit is read-only.
        var smaller = lab.variant.bareCommand(List.of("--proxy-mode=ipvs", "--init-only", "--conntrack-min=131072"));
        Shell.attempt(smaller, "").orThrow();
        lab.net.node.namespace().attempt(smaller).orThrow();
        assertThat(Shell.run("cat", "/proc/sys/net/netfilter/nf_conntrack_max").strip())
                .isEqualTo("262144");
    }

    private static String aliasOf(Address external) {
        return external.ip().replaceFirst("^198\\.", "246.").replaceFirst("^2001:", "4001:");
    }

    private static LabService annotated(String key, String value) {
        return lab.cluster.service("web").edit(service -> service.getMetadata().setAnnotations(Map.of(key, value)));
    }
}
