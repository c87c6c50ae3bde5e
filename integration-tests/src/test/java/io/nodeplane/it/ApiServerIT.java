package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBindingBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Credentials, and an API server that is not always there. */
@Tag("daemon")
class ApiServerIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String UP = "nodeplane_api_server_up";

    private final Network net = lab.net;
    private final LabService web = lab.cluster.service("web").backedBy(net.remoteA);

    @Test
    @Tag("slow")
    void aStartWithoutTheApiServerLeavesTheRulesAloneAndCatchesUp() {
        lab.startProxy();
        lab.awaitIdle();
        lab.stopProxy();
        List<String> before = lab.rules();
        web.backedBy(net.remoteB);
        lab.plane.stopApiServer();
        try {
            lab.launch(lab.variant.command(lab.withKubeconfig()));
            await().until(() -> lab.metric("rest_client_requests_total{code=\"<error>\"") >= 6);

            assertThat(lab.rules()).isEqualTo(before);
            assertThat(lab.metrics()).contains("\nnodeplane_api_server_up 0");
            assertThat(lab.health("/healthz")).isEqualTo(200);
            assertThat(lab.health("/readyz")).isEqualTo(503);
            assertThat(lab.proxy.log())
                    .containsOnlyOnce("Cannot reach the API server")
                    .doesNotContain("\tat ");
        } finally {
            lab.plane.startApiServer();
        }
        lab.expect(net.localA, web.clusterIp(), net.remoteB);
        lab.awaitReady();
    }

    @Test
    @Tag("slow")
    void changesAndDeletesMissedAcrossARestartOfTheApiServerArrive() {
        var doomed = lab.cluster.service("doomed").backedBy(net.remoteA);
        lab.startProxy();
        lab.expectMetric(UP, 1); // The watches are open, so they will be resumed.
        lab.iptables("-I", "OUTPUT", "-d", ControlPlane.ADDRESS, "-p", "tcp", "--syn", "-j", "REJECT");
        try {
            lab.plane.stopApiServer();
            lab.plane.startApiServer();
            assertThat(lab.metrics()).contains("\nnodeplane_api_server_up 0");
            assertThat(lab.health("/healthz")).isEqualTo(200);
            assertThat(net.localA.survey(web.clusterIp())).containsExactly("remoteA");
            web.backedBy(net.remoteB);
            doomed.delete();
            // The server's watch cache now starts after those changes, so the proxy's old position is gone.
            lab.plane.stopApiServer();
            lab.plane.startApiServer();
        } finally {
            lab.iptables("-D", "OUTPUT", "-d", ControlPlane.ADDRESS, "-p", "tcp", "--syn", "-j", "REJECT");
        }

        lab.expect(net.localA, web.clusterIp(), net.remoteB);
        lab.expect(net.localA, doomed.clusterIp(), Outcome.SILENCE);
        lab.expectMetric(UP, 1);
        lab.expectLog("answers again", "HTTP 410");
        assertThat(lab.proxy.log()).containsOnlyOnce("Cannot reach the API server");
    }

    @Test
    @Tag("slow")
    void aWatchThatGoesSilentIsReplacedWithinAMinute() {
        lab.startProxy();
        lab.expectMetric(UP, 1);
        List<String> ports = Pattern.compile("192\\.168\\.50\\.10]?:(\\d+)")
                .matcher(net.node.namespace().run("ss", "-Htn", "state", "established", "dport", "=", ":6443"))
                .results()
                .map(match -> match.group(1))
                .toList();
        assertThat(ports).isNotEmpty();
        ports.forEach(port -> lab.iptables("-I", "INPUT", "-p", "tcp", "--dport", port, "-j", "DROP"));

        try {
            web.backedBy(net.remoteB);

            await().atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofSeconds(1))
                    .until(() -> net.localA.connect(web.clusterIp()).label().equals("remoteB"));
        } finally {
            // A later connection may draw one of these ports.
            ports.forEach(port -> lab.iptables("-D", "INPUT", "-p", "tcp", "--dport", port, "-j", "DROP"));
        }
    }

    @Test
    void aRotatedTokenIsPickedUp() {
        Path token = Scratch.write(Scratch.folder("token").resolve("token"), "expired");
        lab.launch(lab.variant.command(List.of("--kubeconfig=" + lab.plane.kubeconfig("tokenFile: " + token))));
        lab.expectLog("does not accept our credentials");

        Scratch.write(token, ControlPlane.PROXY_TOKEN);

        lab.settle();
    }

    @Test
    void missingRightsAreNamedWithTheRoleThatHasThem() {
        lab.launch(lab.variant.command(List.of("--kubeconfig=" + lab.plane.kubeconfig("token: nobody-token"))));

        lab.expectLog("is forbidden", "system:node-proxier");
    }

    @Test
    void inAPodTheServiceAccountIsUsed() throws IOException {
        KubernetesClient api = lab.cluster.api();
        api.resource(new ServiceAccountBuilder()
                        .withNewMetadata()
                        .withNamespace("default")
                        .withName("proxy")
                        .endMetadata()
                        .build())
                .create();
        api.resource(new ClusterRoleBindingBuilder()
                        .withNewMetadata()
                        .withName("proxy")
                        .endMetadata()
                        .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", "system:node-proxier")
                        .addNewSubject("", "ServiceAccount", "proxy", "default")
                        .build())
                .create();
        Path mount = Files.createDirectories(Path.of("/run/secrets/kubernetes.io/serviceaccount"));
        Scratch.write(
                mount.resolve("token"),
                api.serviceAccounts()
                        .inNamespace("default")
                        .withName("proxy")
                        .tokenRequest()
                        .getStatus()
                        .getToken());
        Files.copy(lab.plane.serverCertificate(), mount.resolve("ca.crt"));

        List<String> environment =
                List.of("env", "KUBERNETES_SERVICE_HOST=" + ControlPlane.ADDRESS, "KUBERNETES_SERVICE_PORT=6443");
        lab.launch(Stream.concat(environment.stream(), lab.variant.command(List.of()).stream())
                .toList());

        lab.settle();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ecparam -name prime256v1 -genkey -noout",
                "ecparam -name prime256v1 -genkey",
                "genrsa -traditional",
                "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256"
            })
    void clientCertificatesWorkWithEachKindOfKey(String makeKey) {
        Path folder = Scratch.folder("client");
        Shell.run("sh", "-ec", """
                cd %s
                openssl %s >key.pem
                openssl req -new -key key.pem -subj /CN=system:kube-proxy |
                  openssl x509 -req -days 1 -CA %3$s/ca.crt -CAkey %3$s/ca.key >cert.pem
                """.formatted(folder, makeKey, lab.plane.folder()));
        Path kubeconfig = Scratch.write(
                folder.resolve("kubeconfig"),
                Scratch.read(lab.plane.kubeconfig("client-certificate: cert.pem, client-key: key.pem")));

        lab.startProxy("--kubeconfig=" + kubeconfig);

        lab.expect(net.localA, web.clusterIp(), net.remoteA);
    }

    @ParameterizedTest
    @ValueSource(strings = {"*", "*.cluster.local, [::1],192.168.70.0/24"})
    void aServerThatNoProxyExemptsIsReachedDirectly(String exempt) {
        List<String> environment = List.of("env", "HTTPS_PROXY=127.0.0.1:9", "NO_PROXY=" + exempt);
        lab.launch(Stream.concat(environment.stream(), lab.variant.command(lab.withKubeconfig()).stream())
                .toList());

        lab.expect(net.localA, lab.cluster.service("late").backedBy(net.remoteB).clusterIp(), net.remoteB);
    }

    @Test
    void aCredentialPluginIsRun() {
        Path plugin =
                Scratch.script(Scratch.folder("plugin").resolve("plugin"), """
                echo "Warning: called with $KUBERNETES_EXEC_INFO" >&2
                echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'
                """.formatted(ControlPlane.PROXY_TOKEN));

        lab.startProxy("--kubeconfig="
                + lab.plane.kubeconfig("exec: {apiVersion: client.authentication.k8s.io/v1, command: " + plugin + "}"));

        lab.expect(net.localA, web.clusterIp(), net.remoteA);
    }

    @Test
    void eachAddressOfTheServersNameIsTried() {
        String refusing = "127.0.0.9";
        Path hosts = Scratch.write(
                Scratch.folder("hosts").resolve("hosts"),
                refusing + " kubernetes.default\n" + ControlPlane.ADDRESS + " kubernetes.default\n");
        List<String> environment = List.of("env", "NODEPLANE_JAVA_OPTS=-Djdk.net.hosts.file=" + hosts);
        List<String> command = lab.variant.command(
                List.of("--kubeconfig=" + lab.plane.proxyKubeconfig(), "--master=https://kubernetes.default:6443"));

        lab.launch(Stream.concat(environment.stream(), command.stream()).toList());

        lab.expect(net.localA, lab.cluster.service("late").backedBy(net.remoteB).clusterIp(), net.remoteB);
        assertThat(lab.proxy.log()).doesNotContain("Cannot reach");
    }

    @Test
    void theServerIsTrustedOnlyUnderItsAuthorityAndItsNames() {
        String alias = "192.168.70.99";
        lab.iptables("-t", "nat", "-A", "OUTPUT", "-d", alias, "-j", "DNAT", "--to-destination", ControlPlane.ADDRESS);
        Path kubeconfig = lab.plane.proxyKubeconfig();
        String usual = Scratch.read(kubeconfig);

        Scratch.write(
                kubeconfig, usual.replace(lab.plane.serverCertificate().toString(), lab.plane.folder() + "/ca.crt"));
        lab.launch(lab.variant.command(List.of("--kubeconfig=" + kubeconfig)));
        lab.expectLog("certification path");

        Scratch.write(kubeconfig, usual);
        lab.launch(lab.variant.command(List.of("--kubeconfig=" + kubeconfig, "--master=https://" + alias + ":6443")));
        lab.expectLog("Hostname " + alias + " not verified");

        Scratch.write(kubeconfig, usual.replace("{server:", "{tls-server-name: kubernetes.default, server:"));
        lab.startProxy("--kubeconfig=" + kubeconfig, "--master=https://" + alias + ":6443");
    }
}
