package io.nodeplane.it;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The process and its subcommands in nftables mode. */
@Tag("nftables")
class NftablesDaemonIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final Namespace node = net.node.namespace();
    private final Operator operator = new Operator(lab.variant, node);

    @Test
    void itStartsNoProcessFromItsStartToItsCleanup() {
        var web = lab.cluster.service("web").backedBy(net.remoteA);
        Path trace = Scratch.folder("trace").resolve("log");
        List<String> traced = List.of(
                "strace",
                "-f",
                "--seccomp-bpf",
                "-qq",
                "-A",
                "-e",
                "trace=execve",
                "-e",
                "signal=none",
                "-o",
                trace.toString());
        for (String once : List.of("--init-only", "--cleanup")) {
            operator.runUnder(traced, "--proxy-mode=nftables", "--conntrack-max-per-core=0", once)
                    .expect(0);
        }
        lab.launch(Stream.concat(traced.stream(), lab.variant.command(lab.withKubeconfig()).stream())
                .toList());
        lab.settle();
        lab.expectRepair(() -> node.run("nft", "flush ruleset"), lab::rules);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        lab.stopProxy();
        operator.runUnder(traced, "--cleanup").expect(0);

        assertThat(node.run("nft", "list", "tables")).isEmpty();
        // The launcher is a shell script.
        assertThat(Scratch.read(trace).lines().map(line -> line.replaceFirst("^[^\"]*\"[^\"]*/([^\"/]*)\".*", "$1")))
                .contains("java")
                .noneMatch(program -> program.matches("jspawnhelper|.*tables.*|nft"));
    }

    @Test
    void theSubcommandsAgreeWithTheKernel() {
        var web = lab.cluster.service("web").externalLocal().sticky(60).backedBy(net.localB, net.remoteA);
        lab.startProxy();

        List<String> shown = operator.run("explain", "default/" + web.name(), "-o", "json")
                .expect(0)
                .json()
                .at("/services/0/families/0/kernel/rules")
                .valueStream()
                .map(line -> line.asString().replaceFirst("^add element ip kube-proxy (\\S+) \\{ (.*) }$", "$1: $2"))
                .toList();

        List<String> listed = lab.rules().stream()
                .map(line -> line.replaceFirst("^ip kube-proxy (set|map) ", ""))
                .toList();
        assertThat(listed).containsAll(shown);
        assertThat(shown)
                .containsAll(listed.stream()
                        .filter(line -> line.contains(": " + web.clusterIp().ip() + " "))
                        .toList())
                .hasSizeGreaterThan(20);
        assertThat(operator.run("status").expect(0).lines().getFirst()).endsWith("nftables mode, no tools");
        assertThat(operator.run("doctor").expect(0).lines())
                .contains(
                        "ok modules the kernel has all that nftables mode uses",
                        "ok rivals nodeplane is running, and no other proxy shows");
        assertThat(lab.metric("nodeplane_repairs_total")).isZero();
    }

    @Test
    void itHasTheMetricsOfKubeProxysNftablesMode() {
        lab.startProxy(lab.variant.asUpstream());
        Set<String> theirs = metricNames();

        lab.startProxy();

        assertThat(metricNames())
                .containsAll(theirs)
                .contains("kubeproxy_sync_proxy_rules_nftables_sync_failures_total")
                .noneMatch(name -> name.contains("iptables"));
        assertThat(net.node.get("127.0.0.1", 10249, "/proxyMode").body()).isEqualTo("nftables");
    }

    @Test
    void unusedAddressesOfEveryServiceCidrAreDropped() {
        lab.startProxy();
        Address unused = Address.tcp("10.97.0.9", 80);
        node.ip("route add 10.97.0.9 via " + net.peer.v4());
        net.peer.namespace().ip("addr add 10.97.0.9/32 dev lo");
        lab.expect(net.localA, unused, Outcome.REFUSED);

        lab.cluster.api().raw("/apis/networking.k8s.io/v1/servicecidrs", "POST", """
                {"kind": "ServiceCIDR", "apiVersion": "networking.k8s.io/v1", "metadata": {"name": "more"}, "spec": {"cidrs": ["10.97.0.0/24"]}}""");
        lab.expect(net.localA, unused, Outcome.SILENCE);
        assertThat(lab.rules()).anyMatch(rule -> rule.endsWith("ip6 daddr fd00:96::/112 drop"));

        lab.cluster.api().raw("/apis/networking.k8s.io/v1/servicecidrs/more", "DELETE", null);
        lab.expect(net.localA, unused, Outcome.REFUSED);
    }

    @Test
    void withoutTheRightToServiceCidrsItWarnsAndServes() {
        KubernetesClient api = lab.cluster.api();
        var objects = api.resourceList("""
                ---
                {kind: ClusterRole, apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: old-proxier},
                 rules: [{apiGroups: ["", discovery.k8s.io], resources: [services, nodes, endpointslices], verbs: [list, watch]}]}
                ---
                {kind: ClusterRoleBinding, apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: old-proxier},
                 roleRef: {kind: ClusterRole, name: old-proxier}, subjects: [{kind: User, name: nobody}]}
                """);
        objects.create();
        try {
            lab.startProxy("--kubeconfig=" + lab.plane.kubeconfig("token: nobody-token"));

            lab.expectLog("servicecidrs", "Services work without them");
            lab.expectMetric("nodeplane_api_server_up", 1);
            assertThat(operator.run("doctor").lines())
                    .anyMatch(line -> line.matches("warning source .*list servicecidrs.*"));
        } finally {
            objects.delete();
        }
    }

    private static Set<String> metricNames() {
        return lab.metrics()
                .lines()
                .filter(line -> line.startsWith("kubeproxy_"))
                .map(line -> line.split("[{ ]", -1)[0])
                .collect(toSet());
    }
}
