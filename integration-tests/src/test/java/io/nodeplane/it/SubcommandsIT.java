package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** The subcommands where something is amiss, each time on an empty node of its own. */
@Tag("daemon")
class SubcommandsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String WEB =
            FileService.of("web", "clusterIP: 10.96.0.80, ports: [{port: 80}]").text();

    private final Namespace node = new Namespace("empty");
    private final Operator operator = new Operator(lab.variant, node);
    private final Path folder = Scratch.folder("services");

    @AfterEach
    void removeNode() {
        node.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            stat                            | the subcommands are status, explain, render and doctor
            status                          | no nodeplane answers on port 10249
            status -o yaml                  | see nodeplane status --help
            explain                         | Missing required parameter
            explain web                     | is neither NAMESPACE/NAME nor IP:PORT
            render -f /nowhere.yaml         | /nowhere.yaml: no such file
            render -f /dev/null --proxy-mod | did you mean --proxy-mode
            """)
    void withNoAnswerThereIsOneLineAndNoOutput(String arguments, String expected) {
        operator.run(arguments.split(" ", -1)).expectOneErrorLine(expected);
    }

    @Test
    void renderNeedsNoRootNoToolsAndNoFileButItsInput() {
        Path file = Scratch.write(folder.resolve("web.yaml"), WEB);
        // The user may read the checkout wherever it is, and nothing more.
        String script = "cat " + file
                + " | setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search env PATH=/nowhere "
                + lab.variant.program() + " render -f -";

        assertThat(node.run("sh", "-c", script))
                .startsWith("# IPv4\n*filter\n")
                .contains("default/web has no endpoints")
                .endsWith("COMMIT\n");
        assertThat(lab.rulesIn(node)).isEmpty();
    }

    @Test
    void renderLeavesABadObjectOutAndSaysSoByItsStatus() {
        Path file = Scratch.write(
                folder.resolve("web.yaml"),
                WEB + FileService.of("bad", "clusterIP: 10.96.0.300").text());

        Operator.Said said = operator.run("render", "-f", file.toString()).expect(Operator.SOMETHING_IS_WRONG);

        assertThat(said.out()).contains("default/web");
        assertThat(said.err()).contains("web.yaml, line 4", "\"10.96.0.300\" is not an IP address");
    }

    @Test
    void outputThatCannotBeWrittenIsAnError() {
        operator.runUnder(List.of("sh", "-c", "exec \"$@\" >/dev/full", "sh"), "render", "-f", folder.toString())
                .expectOneErrorLine("cannot write the output");
    }

    @Test
    void withMetricsOnANodeAddressAndARestoreThatHangsStatusAndExplainStillAnswer() {
        node.ip("addr add 192.0.2.1/32 dev lo");
        RestoreSpy spy = new RestoreSpy(lab.variant);
        try (Daemon proxy = node.start(spy.watching(
                lab.variant.command(List.of("--services-dir=" + folder, "--metrics-bind-address=192.0.2.1:11249"))))) {
            await().until(() -> proxy.log().contains("Synced all 0 IPv6 Services"));
            operator.run("status", "--port=11249").expect(0);
            spy.hangOnce();
            Scratch.write(folder.resolve("web.yaml"), WEB);
            await().until(() -> ProcessHandle.of(proxy.pid())
                    .orElseThrow()
                    .descendants()
                    .anyMatch(child -> child.info().commandLine().orElse("").endsWith("sleep 600")));

            assertThat(operator.run("explain", "--port=11249", "default/web")
                            .expect(Operator.SOMETHING_IS_WRONG)
                            .lines())
                    .containsSubsequence("chosen none connections are refused", "Missing from the kernel");
            operator.run("explain", "--port=11249", "10.96.0.80:81")
                    .expectOneErrorLine("the address, on other ports, belongs to default/web");
        }
    }

    @Test
    void nodePortsOnNoAddressAreANoteAndATakenHealthCheckPortIsAProblem() {
        Scratch.write(
                folder.resolve("web.yaml"),
                FileService.of(
                                "web",
                                "type: NodePort, clusterIP: 'fd00::80', ports: [{name: main, port: 80, nodePort: 30080}]")
                        .backedInIpv6By(lab.net.remoteA)
                        .text());
        try (Daemon proxy = node.start(
                lab.variant.command(List.of("--services-dir=" + folder, "--nodeport-addresses=localhost")))) {
            await().until(() -> proxy.log().contains("Synced all 1 IPv6 Services"));
            assertThat(operator.run("explain", "[fd00::80]:80").expect(0).lines())
                    .endsWith("Notes", "IPv6 node ports answer on no address, as --nodeport-addresses has it");

            try (var _ = new Responder("squatter", node, Address.tcp("127.0.0.1", 31999))) {
                Scratch.write(
                        folder.resolve("lb.yaml"),
                        FileService.of(
                                        "lb",
                                        "type: LoadBalancer, clusterIP: 10.96.0.81, externalTrafficPolicy: Local, healthCheckNodePort: 31999, ports: [{port: 80}]")
                                .text());
                await().until(() -> proxy.log().contains("FailedToStartServiceHealthcheck"));

                assertThat(operator.run("status")
                                .expect(Operator.SOMETHING_IS_WRONG)
                                .out())
                        .contains("the health-check port 31999 is taken");
            }
        }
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
