package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.NodeCluster;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** How a node gets its certificates, and keeps them fresh. */
@NodeTest
class CredentialsIT {
    private static final String TOKEN_ID = "abcdef";
    private static final String TOKEN_SECRET = "0123456789abcdef";

    @Test
    void aNodeJoinsWithABootstrapTokenAndOutlivesItsFirstCertificates(Scenario lab) {
        NodeCluster cluster = lab.cluster();
        LabNode node = lab.bootNode();
        allowBootstrap(cluster);
        try (Signer signer = new Signer(cluster)) {
            node.agent().configure("{rotateCertificates: true, serverTLSBootstrap: true}");
            cluster.startAndAwait(
                    node,
                    "--bootstrap-kubeconfig=" + cluster.plane().kubeconfig("token: " + TOKEN_ID + "." + TOKEN_SECRET),
                    "--kubeconfig=/var/lib/kubelet/kubeconfig",
                    "--cert-dir=/var/lib/certificates",
                    "--proxy-kubeconfig=" + cluster.plane().proxyKubeconfig());
            if (!lab.onRealKubelet()) {
                // What is left is about the lab: it may not lower a score, and moves the plugins out of /usr.
                assertThat(node.agent().log().lines())
                        .filteredOn(line -> line.matches("[WE]\\d{4} .*"))
                        .allMatch(line -> line.contains("oom_score_adj") || line.contains("volumePluginDir"));
            }
            Instant expiry = signer.endOfTheFirstCertificates();
            // From here on, only the node's own certificate can get it another.
            cluster.kubectl().in("kube-system").run("delete", "secret", "bootstrap-token-" + TOKEN_ID);

            var lease = cluster.api().leases().inNamespace("kube-node-lease").withName(node.name());
            eventually(
                    Duration.between(Instant.now(), expiry).plus(Patience.LIMIT),
                    () -> assertThat(lease.get())
                            .extracting(
                                    renewed -> renewed.getSpec().getRenewTime().toInstant())
                            .matches(expiry::isBefore, "later than " + expiry));

            LabPod pod = lab.pod("afterwards", "containers: [{name: main, args: [echo alive; exec idle]}]")
                    .awaitReady();
            eventually(() -> assertThat(pod.logs()).isEqualTo("alive\n"));
            assertThat(Shell.run(
                            "curl",
                            "--silent",
                            "--show-error",
                            "--noproxy",
                            "*",
                            "--cacert",
                            cluster.plane().authority().certificate().toString(),
                            "--oauth2-bearer",
                            "admin-token",
                            "https://" + node.machine().address() + ":10250/healthz"))
                    .isEqualTo("ok");
            assertThat(signer.issued()).as("certificates issued").isBetween(4, 12);
            assertThat(node.machine()
                            .sh("grep -rl 'PRIVATE KEY' /var/lib/certificates | xargs stat -c '%U %a'")
                            .lines())
                    .hasSizeGreaterThanOrEqualTo(2)
                    .containsOnly("root 600");
            assertThat(node.machine().file("/var/lib/kubelet/kubeconfig"))
                    .content()
                    .doesNotContain(TOKEN_SECRET);
        }
    }

    /** As kubeadm does. */
    private static void allowBootstrap(NodeCluster cluster) {
        cluster.kubectl()
                .in("kube-system")
                .run(
                        "create",
                        "secret",
                        "generic",
                        "bootstrap-token-" + TOKEN_ID,
                        "--type=bootstrap.kubernetes.io/token",
                        "--from-literal=token-id=" + TOKEN_ID,
                        "--from-literal=token-secret=" + TOKEN_SECRET,
                        "--from-literal=usage-bootstrap-authentication=true");
        String approval = "system:certificates.k8s.io:certificatesigningrequests:";
        cluster.grant("system:node-bootstrapper", "--group=system:bootstrappers");
        cluster.grant(approval + "nodeclient", "--group=system:bootstrappers");
        cluster.grant(approval + "selfnodeclient", "--group=system:nodes");
    }
}
