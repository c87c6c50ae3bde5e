package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Backing;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.JsonNode;

/** {@code explain} and {@code status} on a running proxy, held against its packets and the independent tools. */
@Tag("repair")
@Tag("slow-in-guest")
class ExplainIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final RestoreSpy spy = new RestoreSpy(lab.variant);

    private final Network net = lab.net;
    private final Operator operator = new Operator(lab.variant, net.node.namespace());

    @BeforeAll
    static void startProxy() {
        // No audit may mend what a test has broken.
        lab.launch(spy.watching(lab.variant.command(lab.withKubeconfig(
                "--metrics-bind-address=0.0.0.0:10249", "--iptables-sync-period=1h", "--ipvs-sync-period=1h"))));
        lab.awaitReady();
    }

    @Test
    void itNamesTheEndpointsThatPacketsReachAndTheRulesThatTheToolsShow() {
        var web = lab.cluster
                .service("web")
                .exposed()
                .with(spec -> spec.setExternalTrafficPolicy("Local"))
                .with(spec -> spec.setLoadBalancerSourceRanges(List.of(net.outsider.v4() + "/32")))
                .withEndpoints(
                        Backing.ready(net.localB),
                        Backing.ready(net.remoteA),
                        Backing.unready(net.remoteB),
                        Backing.terminating(net.bridged));
        lab.expect(net.localA, web.clusterIp(), net.localB, net.remoteA);
        lab.expect(net.outsider, web.loadBalancerIp(false), net.localB);
        lab.settle();

        JsonNode family = operator.run("explain", "default/" + web.name(), "-o", "json")
                .expect(0)
                .json()
                .at("/services/0/families/0");

        assertThat(addresses(family.at("/ports/0/routes/0/chosen")))
                .containsExactly(endpoint(net.localB), endpoint(net.remoteA));
        assertThat(addresses(family.at("/ports/0/routes/1/chosen"))).containsExactly(endpoint(net.localB));
        assertThat(family.at("/healthCheck/localEndpoints").asInt()).isOne();
        List<String> shown = family.at("/kernel/rules")
                .valueStream()
                .map(JsonNode::asString)
                .map(ExplainIT::asTheLabPrintsIt)
                .toList();
        assertThat(lab.kernelState()).containsAll(shown);
        assertThat(shown)
                .containsAll(lab.kernelState().stream()
                        .filter(line -> Stream.of(web.clusterIp(), web.externalIp(false), web.loadBalancerIp(false))
                                .anyMatch(frontend -> line.matches(".* " + Pattern.quote(frontend.ip()) + "[/:,].*")))
                        .toList());

        assertThat(operator.run(
                                "explain",
                                net.node.v4() + ":" + web.nodePort("").port())
                        .expect(0)
                        .lines())
                .startsWith("Service default/" + web.name() + " on Node node-a")
                .containsSubsequence(
                        "IPv4 TCP, port main, Cluster policy",
                        "cluster IP " + web.clusterIp().ip() + ":80",
                        "left out " + endpoint(net.bridged) + " on node-a, in " + web.name()
                                + "-main-v4: it is terminating, and a ready endpoint can be used",
                        "left out " + endpoint(net.remoteB) + " on node-b, in " + web.name()
                                + "-main-v4: it is not ready",
                        "IPv4 TCP, port main, Local policy",
                        "left out " + endpoint(net.remoteA) + " on node-b, in " + web.name()
                                + "-main-v4: it is on another node",
                        "IPv4 rules in the kernel")
                .anyMatch(line ->
                        line.startsWith("load balancer") && line.endsWith("admits only " + net.outsider.v4() + "/32"))
                .noneMatch(line -> line.startsWith("IPv6"));
    }

    @Test
    void aRuleThatSomeoneHasEditedShowsAndFailsTheCommand() {
        var web = lab.cluster.service("edited").backedBy(net.remoteA);
        // In iptables mode the quick check reads the chains that were written last, and would repair this one.
        for (int i = 0; i < (lab.variant.ipvs() ? 1 : 16); i++) {
            lab.cluster.service("later").backedBy(net.remoteA);
        }
        lab.settle();
        String frontend = web.clusterIp().ip() + ":80";
        if (lab.variant.ipvs()) {
            net.node.namespace().run("ipvsadm", "-e", "-t", frontend, "-r", endpoint(net.remoteA), "-m", "-w", "7");
        } else {
            String chain = lab.rules().stream()
                    .filter(rule -> rule.startsWith("iptables ") && rule.contains(web.name() + ":main cluster IP"))
                    .findFirst()
                    .orElseThrow()
                    .replaceFirst(".* ", "");
            lab.iptables(
                    "-t",
                    "nat",
                    "-R",
                    chain,
                    "2",
                    "-p",
                    "tcp",
                    "-j",
                    "DNAT",
                    "--to-destination",
                    endpoint(net.remoteB));
        }

        JsonNode kernel = operator.run("explain", frontend, "-ojson")
                .expect(Operator.SOMETHING_IS_WRONG)
                .json()
                .at("/services/0/families/0/kernel");

        assertThat(kernel.at("/missing").valueStream().map(JsonNode::asString))
                .singleElement()
                .asString()
                .contains(endpoint(net.remoteA));
        assertThat(kernel.at("/unexpected").valueStream().map(JsonNode::asString))
                .singleElement()
                .asString()
                .contains(lab.variant.ipvs() ? "-w 7" : endpoint(net.remoteB));
    }

    @Test
    void statusShowsARepairAndAServiceThatIsSetAside() {
        Host broadcast =
                new Host("broadcast", net.remoteB.namespace(), "192.168.50.255", net.remoteB.v6(), "node-b", false);
        lab.iptables("-t", "nat", "-F");
        await().until(() -> lab.metric("nodeplane_repairs_total") > 0);
        spy.refuseRulesWith(broadcast.v4());
        var bad = lab.cluster.service("bad").backedBy(broadcast);
        try {
            await().until(() -> lab.metric("nodeplane_services_set_aside") == 1);
            lab.settle();

            assertThat(operator.run("status")
                            .expect(Operator.SOMETHING_IS_WRONG)
                            .lines())
                    .containsSubsequence("Set aside", "Recent repairs", "Problems")
                    .anyMatch(line -> line.startsWith("IPv4 default/" + bad.name() + " "))
                    .anyMatch(line -> line.matches("IPv4 \\S+ ago in \\d+ ms .*nat table.*"));
            assertThat(net.node
                            .get("127.0.0.1", 10249, "/nodeplane/explain?default/" + bad.name())
                            .body())
                    .contains("it is set aside, so its last good IPv4 rules stay");
        } finally {
            bad.delete();
            spy.mendRestores();
        }
        lab.settle();

        JsonNode status = operator.run("status", "--output=json").expect(0).json();

        assertThat(status.at("/mode").asString()).isEqualTo(lab.variant.mode());
        assertThat(status.at("/families/0/services").asInt())
                .isEqualTo(lab.cluster
                        .api()
                        .services()
                        .inAnyNamespace()
                        .list()
                        .getItems()
                        .size());
        assertThat(status.at("/families/0/setAside").size()).isZero();
        assertThat(Instant.parse(status.at("/families/0/lastSync/time").asString()))
                .isAfter(Instant.parse(status.at("/started").asString()));
    }

    @Test
    void theRoutesAnswerOnLoopbackOnlyThoughMetricsAnswerEverywhere() {
        for (String path :
                List.of("/nodeplane/status", "/nodeplane/explain?default/kubernetes", "/nodeplane/%73tatus")) {
            assertThat(net.node.get("127.0.0.1", 10249, path).status()).isEqualTo(200);
            assertThat(net.node.get("::1", 10249, path).status()).isEqualTo(200);
            for (Host client : List.of(net.outsider, net.localA, net.node)) {
                assertThat(client.get(net.node.v4(), 10249, path).status()).isEqualTo(403);
                assertThat(client.get(net.node.v6(), 10249, path).status()).isEqualTo(403);
            }
        }
        assertThat(net.outsider.get(net.node.v4(), 10249, "/metrics").status()).isEqualTo(200);
    }

    @Test
    void doctorTakesTheRunningProxysFlagsFindsNoErrorAndLeavesTheKernelAlone() {
        lab.settle();
        List<String> before = lab.kernelState();

        assertThat(operator.run("doctor").expect(0).lines())
                .contains(
                        "ok config " + lab.variant.mode() + " mode on Node node-a",
                        "ok rivals nodeplane is running, and no other proxy shows")
                .anyMatch(line -> line.startsWith("ok tools " + lab.variant.tools()))
                .anyMatch(line -> line.startsWith("ok source the API server at " + ControlPlane.URL));
        assertThat(lab.kernelState()).isEqualTo(before);
    }

    private static String endpoint(Host pod) {
        return pod.v4() + ":" + Network.POD_PORT;
    }

    private static List<String> addresses(JsonNode endpoints) {
        return endpoints
                .valueStream()
                .map(endpoint -> endpoint.get("address").asString())
                .toList();
    }

    private static String asTheLabPrintsIt(String line) {
        return line.replaceFirst("^-t ", "iptables ")
                .replaceFirst("^(ipvsadm|ipset) ", "")
                .replaceFirst(" # .*", "")
                .replaceFirst("^ip address add (\\S+).*", "bound $1")
                .replaceFirst("^(add .*)/32$", "$1");
    }
}
