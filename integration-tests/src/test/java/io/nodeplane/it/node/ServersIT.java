package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.PodList;
import io.nodeplane.lab.Authority;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Machine;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The node's own ports, and who may use them. */
@NodeTest
class ServersIT {
    @Test
    void healthIsOpenOnLoopbackOnly(Scenario lab) {
        Machine machine = lab.machine();

        assertThat(machine.get("127.0.0.1", 10248, "/healthz"))
                .extracting(Host.Page::status, Host.Page::body)
                .containsExactly(200, "ok");
        assertThat(machine.get("127.0.0.1", 10248, "/pods").status()).isEqualTo(404);
        assertThat(machine.get(machine.address(), 10248, "/healthz").status()).isZero();
        assertThat(machine.get("127.0.0.1", 10255, "/pods").status()).isZero();
    }

    @Test
    void theSecurePortKnowsItsCallersAndAsksWhatTheyMay(Scenario lab) {
        LabNode node = lab.node();
        Authority authority = lab.cluster().plane().authority();
        lab.kubectl().run("create", "clusterrole", "scraper", "--verb=get", "--resource=nodes/metrics");
        lab.cluster().grant("scraper", "--serviceaccount=" + lab.namespace() + ":default");
        SecurePort scraper = SecurePort.withToken(
                node, lab.kubectl().run("create", "token", "default").strip());
        String exec = "/exec/" + lab.namespace() + "/absent/main?command=id&output=1";

        assertThat(List.of("/pods", "/metrics", "/configz", "/healthz", exec))
                .extracting(SecurePort.anonymous(node)::status)
                .containsOnly(401);
        assertThat(SecurePort.withToken(node, "no-such-token").status("/pods")).isEqualTo(401);
        assertThat(SecurePort.withToken(node, "nobody-token").status("/pods")).isEqualTo(403);
        assertThat(SecurePort.withCertificate(node, authority.issue("/CN=nobody"))
                        .status("/pods"))
                .isEqualTo(403);
        assertThat(SecurePort.withCertificate(node, authority.issue("/O=system:masters/CN=boss"))
                        .status("/pods"))
                .isEqualTo(200);
        assertThat(SecurePort.withCertificate(node, selfSigned("/O=system:masters/CN=boss"))
                        .status("/pods"))
                .as("401, or no handshake")
                .isIn(401, 0);
        // The API server's authorizer learns of the new role by a watch.
        eventually(() -> assertThat(scraper.status("/metrics")).isEqualTo(200));
        assertThat(scraper.status("/pods")).isEqualTo(403);
        assertThat(scraper.status("POST", exec)).isEqualTo(403);
        assertThat(SecurePort.asAdmin(node).status("POST", exec)).isEqualTo(404);
    }

    @Test
    void theSecurePortShowsPodsMetricsAndConfiguration(Scenario lab) {
        LabPod pod = lab.pod("listed", "containers: [{name: main}]").awaitReady();
        SecurePort admin = SecurePort.asAdmin(lab.node());

        assertThat(Documents.parse(admin.get("/pods"), PodList.class).getItems())
                .extracting(
                        listed -> listed.getMetadata().getUid(),
                        listed -> listed.getStatus().getPhase())
                .contains(tuple(pod.uid(), "Running"));
        // Containers are counted at the next poll of the runtime, and this may be the node's first.
        eventually(() -> assertThat(admin.get("/metrics")
                        .lines()
                        .map(line -> line.split("[{ ]", 2)[0])
                        .distinct())
                .contains(
                        "kubelet_running_pods",
                        "kubelet_running_containers",
                        "kubelet_node_name",
                        "kubelet_pod_start_duration_seconds_count",
                        "kubelet_runtime_operations_total"));
        JsonNode config = Documents.parse(admin.get("/configz")).path("kubeletconfig");
        assertThat(config.path("maxPods").asInt()).isEqualTo(120);
        assertThat(config.path("clusterDomain").asString()).isEqualTo("cluster.local");
    }

    private static Authority.Identity selfSigned(String subject) {
        Path folder = Scratch.folder("self-signed");
        Shell.script(
                folder,
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj "
                        + subject);
        return new Authority.Identity(folder.resolve("cert.pem"), folder.resolve("key.pem"));
    }
}
