package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.JsonNode;

/** {@code doctor} where something is amiss, each time on an empty node of its own. */
@Tag("daemon")
class DoctorIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Namespace node = new Namespace("empty");
    private final Operator operator = new Operator(lab.variant, node);
    private final Path folder = Scratch.folder("services");

    @AfterEach
    void removeNode() {
        node.close();
    }

    @Test
    void whatWouldStopAStartIsAnErrorAndAPipeAmongTheFilesHoldsNothingUp() {
        Scratch.write(folder.resolve("web.yaml"), "kind: [");
        node.run("mkfifo", folder.resolve("pipe.yaml").toString());

        assertThat(findings(operator.run(
                        "doctor",
                        "-o",
                        "json",
                        "--services-dir=" + folder,
                        "--bind-address-hard-fail",
                        "--metrics-bind-address=192.0.2.1:10249")))
                .anyMatch(line -> line.startsWith("error source a start that finds both a broken file"))
                .anyMatch(line -> line.startsWith(
                        "error rivals the metrics port 192.0.2.1:10249 is on an address that this node does not have"));
    }

    @Test
    void doctorGivesAFixForEachThingThatIsWrong() {

        node.set("net.ipv4.ip_forward", "0");
        node.run(
                "sh",
                "-c",
                "for tools in nft legacy; do iptables-$tools -t nat -N KUBE-SERVICES; iptables-$tools -t nat -A KUBE-SERVICES -j RETURN; done");
        List<String> readOnlySysctls = List.of(
                "unshare", "--mount", "sh", "-c", "mount --bind -o ro /proc/sys /proc/sys && exec \"$@\"", "sh");

        try (var _ = new Responder("squatter", node, Address.tcp("127.0.0.1", 10249))) {
            List<String> findings = findings(operator.runUnder(
                    readOnlySysctls,
                    "doctor",
                    "-o",
                    "json",
                    "--proxy-mode=ipvs",
                    "--ipvs-scheduler=nosuch",
                    "--conntrack-max-per-core=0",
                    "--logtostderr",
                    "--kubeconfig=" + lab.plane.proxyKubeconfig()));

            assertThat(findings)
                    .anyMatch(line -> line.matches("warning config --logtostderr .*"))
                    .anyMatch(line -> line.matches("warning tools .*hold a proxy's rules too.* => .*--cleanup.*"))
                    .anyMatch(line -> line.matches("error modules .*module ip_vs(_nosuch)? => load it on the host.*"))
                    .anyMatch(line -> line.matches("error sysctls .*tcp_timeout_established.* => .*--init-only.*"))
                    .anyMatch(line ->
                            line.matches("error source the API server at .* cannot be used: .* => check its address.*"))
                    .anyMatch(line ->
                            line.matches("warning rivals .*metrics port 127.0.0.1:10249 => .*--metrics-bind-address"));
        }
        assertThat(node.get("net.ipv4.ip_forward")).isEqualTo("0");
    }

    @Test
    void doctorWarnsOfForwardingAndBridgeFilteringThatAreOff() {
        node.ip("link add cni0 type bridge\nlink add pod0 master cni0 type veth peer name pod1");
        node.set("net.ipv4.ip_forward", "0");
        // Where the namespace has no such setting, its absence is the finding.
        node.run("sh", "-c", "file=/proc/sys/net/bridge/bridge-nf-call-iptables; [ ! -e $file ] || echo 0 >$file");
        List<String> ownSysfs =
                List.of("unshare", "--mount", "sh", "-c", "mount -t sysfs sysfs /sys && exec \"$@\"", "sh");

        assertThat(operator.runUnder(ownSysfs, "doctor", "--services-dir=" + folder, "--conntrack-max-per-core=0")
                        .expect(0)
                        .lines())
                .containsSubsequence(
                        "warning sysctls net.ipv4.ip_forward is 0, so packets are not forwarded between pods and other hosts",
                        "fix: run sysctl -w net.ipv4.ip_forward=1, and keep it in /etc/sysctl.d",
                        "ok rivals no proxy is running, and the ports are free")
                .anyMatch(line -> line.startsWith("warning sysctls net.bridge.bridge-nf-call-iptables "));
    }

    @Test
    void doctorDoesNotPassWhatItCouldNotCheck() {
        assertThat(findings(operator.runUnder(
                        List.of("setpriv", "--bounding-set=-net_admin"),
                        "doctor",
                        "-o",
                        "json",
                        "--services-dir=" + folder)))
                .anyMatch(line -> line.matches("error tools .*CAP_NET_ADMIN => run as root.*"))
                .anyMatch(line -> line.startsWith("error modules not checked"))
                .anyMatch(line -> line.startsWith("error sysctls not checked"));
    }

    @Test
    void doctorNamesMissingRightsAndARunningKubeProxyWhichStatusDoesNotTakeForOurs() {
        lab.startProxy(lab.variant.asUpstream());
        Operator onTheNode = new Operator(lab.variant, lab.net.node.namespace());
        await().until(() -> lab.metrics().contains("go_goroutines"));

        assertThat(findings(onTheNode.run(
                        "doctor",
                        "-o",
                        "json",
                        "--conntrack-max-per-core=0",
                        "--kubeconfig=" + lab.plane.kubeconfig("token: nobody-token"))))
                .anyMatch(
                        line -> line.matches(
                                "error source the proxy may not list services, .*watch nodes => bind the ClusterRole system:node-proxier.*"))
                .anyMatch(line -> line.startsWith("error rivals kube-proxy is running, as process " + lab.proxy.pid()))
                .anyMatch(line -> line.startsWith("error rivals kube-proxy holds the metrics port"));
        assertThat(findings(
                        onTheNode.run("doctor", "-o", "json", "--kubeconfig=" + lab.plane.kubeconfig("token: wrong"))))
                .anyMatch(line -> line.contains("does not accept the credentials (HTTP 401)"));
        assertThat(findings(onTheNode.run(
                        "doctor",
                        "-o",
                        "json",
                        "--hostname-override=typo",
                        "--detect-local-mode=NodeCIDR",
                        "--kubeconfig=" + lab.plane.proxyKubeconfig())))
                .anyMatch(line -> line.startsWith("warning source there is no Node named typo"))
                .anyMatch(line -> line.startsWith("error source the Node has no podCIDRs"));
        onTheNode.run("status").expectOneErrorLine("held by another program, such as kube-proxy");
        lab.stopProxy();
    }

    /** Of a run that has found an error, each as "level check message => fix". */
    private static List<String> findings(Operator.Said said) {
        List<JsonNode> findings = said.expect(Operator.SOMETHING_IS_WRONG)
                .json()
                .get("findings")
                .valueStream()
                .toList();
        assertThat(findings)
                .allMatch(finding -> finding.get("level").asString().equals("ok")
                        == finding.get("fix").isNull());
        return findings.stream()
                .map(finding -> finding.get("level").asString() + " "
                        + finding.get("check").asString() + " "
                        + finding.get("message").asString() + " => "
                        + finding.get("fix").asString(""))
                .toList();
    }
}
