package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.node.Claims;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.LabNode;
import org.junit.jupiter.api.Test;

/** Ordinary breakages on a node with real pods and controllers, and what the subcommands say of each. */
@NodeTest
@OursOnly
class DiagnosisIT {
    private static final int SOMETHING_IS_WRONG = 3;

    @Test
    void explainSaysWhyAServiceDoesNotAnswer(Scenario lab) {
        lab.joinNode("{}");
        lab.pod("well", "containers: [{name: main, command: [serve, hello]}]").awaitReady();
        lab.pod("unready", "containers: [{name: main, readinessProbe: {tcpSocket: {port: 1}}}]")
                .awaitPhase("Running");
        String service =
                "apiVersion: v1%nkind: Service%nmetadata: {name: %s}%nspec: {selector: {app: %s}, ports: [{port: 80, targetPort: %s}]}%n";
        lab.apply(String.join(
                "---\n",
                service.formatted("fine", "well", 8080),
                service.formatted("typo", "wel", 8080),
                service.formatted("waiting", "unready", 8080),
                service.formatted("misnamed", "well", "http"),
                service.formatted("deaf", "well", 8081)));
        String in = lab.namespace() + "/";

        expect(
                lab,
                "explain --connect --strict fine." + lab.namespace() + ".svc.cluster.local",
                0,
                "pod well, on " + lab.node().name(),
                "accept connections");
        expect(
                lab,
                "explain typo",
                0,
                "its selector app=wel matches no pod",
                "fix: compare it with kubectl -n " + lab.namespace());
        expect(lab, "explain --strict " + in + "waiting", SOMETHING_IS_WRONG, "no endpoint is ready: unready");
        expect(
                lab,
                "explain " + in + "misnamed",
                0,
                "the targetPort \"http\" is the name of no container's port in well");
        expect(
                lab,
                "explain --connect " + in + "deaf",
                0,
                ":8081 (pod well) refuses the connection, so nothing listens");
    }

    @Test
    void statusAndDoctorFailWhileTheRuntimeIsDown(Scenario lab) {
        LabNode node = lab.joinNode("{}");
        expect(
                lab,
                "doctor",
                0,
                "answers at /run/containerd/containerd.sock",
                "the runtime has a network for pods",
                "the agent can run all 0 pods");

        node.containerd().stop();

        expect(lab, "doctor", SOMETHING_IS_WRONG, "no container runtime answers", "fix: start containerd");
        expect(lab, "status", SOMETHING_IS_WRONG, "Node " + node.name() + " is not ready: container runtime is down");
    }

    @Test
    void beforeATakeoverDoctorListsWhatTheAgentCouldNotDo(Scenario lab) {
        LabNode node = lab.own(lab.rack().boot(lab.variant().asUpstream()));
        node.agent().withoutKubeProxy();
        lab.cluster().join(node);
        lab.pod("plain", "containers: [{name: main}]").awaitReady();
        lab.apply(Claims.of(lab.namespace(), "disk", "Filesystem", "fc: {wwids: [disk]}"));
        lab.pod("fibre", Claims.user("disk"))
                .await("to be bound", pod -> pod.getSpec().getNodeName() != null);
        lab.pod(
                "git",
                "{volumes: [{name: v, gitRepo: {repository: a}}], containers: [{name: main, volumeMounts: [{name: v, mountPath: /v}]}]}");
        node.machine().sh("""
    touch /var/lib/kubelet/plugins_registry/gone.sock
    cd /var/lib
    openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout old.key -subj /CN=old | openssl x509 -req -key old.key -days -1 -out old.crt
    """);

        expect(
                lab,
                "doctor --pod-agent --without-proxy --cgroup-driver=systemd --tls-cert-file=/var/lib/old.crt --tls-private-key-file=/var/lib/old.key --kubeconfig="
                        + lab.cluster().kubeconfigOf(node),
                SOMETHING_IS_WRONG,
                "/git, which uses spec.volumes{v}.gitRepo",
                "/fibre, which uses fc in PersistentVolume",
                "gone.sock does not answer",
                "/var/lib/old.crt expired at",
                Containerd.version().startsWith("2.")
                        ? "with the driver cgroupfs"
                        : "cgroupDriver is systemd, and the runtime uses cgroupfs");
    }

    private static void expect(Scenario lab, String arguments, int status, String... fragments) {
        eventually(() -> assertThat(lab.machine()
                        .sh("%s %s && echo status 0 || echo status $?"
                                .formatted(lab.variant().program(), arguments)))
                .contains(fragments)
                .endsWith("status " + status + "\n"));
    }
}
