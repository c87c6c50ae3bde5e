package io.nodeplane.lab.node;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.Authority;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A whole stock control plane, with the scheduler and the controller manager, which nodes can join. */
public final class NodeCluster implements AutoCloseable {
    private final ControlPlane plane = ControlPlane.attachOrStart();
    private final KubernetesClient api = plane.admin();
    private final Kubectl kubectl = new Kubectl(plane.kubeconfig("token: admin-token"), "default");
    private final List<Daemon> controllers = new ArrayList<>(List.of(
            // It can miss the binding of a claim that was made with its pod, and would then wait for 5 minutes.
            controller("kube-scheduler", "--pod-max-in-unschedulable-pods-duration=5s"),
            controller(
                    "kube-controller-manager",
                    // After a test's outage of the API server, it must not mark other tests' pods unready.
                    "--node-monitor-grace-period=10m",
                    "--root-ca-file=" + plane.serverCertificate(),
                    "--flex-volume-plugin-dir=" + Scratch.folder("plugins"))));

    public NodeCluster() {
        grant("system:kubelet-api-admin", "--user=" + ControlPlane.USER_TOWARDS_NODES);
    }

    public ControlPlane plane() {
        return plane;
    }

    public KubernetesClient api() {
        return api;
    }

    public Kubectl kubectl() {
        return kubectl;
    }

    /** Has the cluster's CA sign the certificates that are approved from now on. */
    public void startSigning() {
        controllers.addFirst(controller(
                "kube-controller-manager",
                "--controllers=csrsigning",
                "--cluster-signing-cert-file=" + plane.authority().certificate(),
                "--cluster-signing-key-file=" + plane.folder().resolve("ca.key")));
    }

    /** Binds a cluster role to a subject such as {@code --user=NAME} or {@code --group=NAME}. */
    public void grant(String role, String subject) {
        String name = role + ":" + subject.substring(subject.indexOf('=') + 1);
        kubectl.run("create", "clusterrolebinding", name, "--clusterrole=" + role, subject);
    }

    /** Joins with a node's certificate, which the proxy half uses too. */
    public void joinWithOneCredential(LabNode node) {
        grant("system:node-proxier", "--user=system:node:" + node.name());
        startAndAwait(node, "--kubeconfig=" + kubeconfigOf(node));
    }

    /** Joins with a node's certificate that has no other role, and a second credential for the proxy half. */
    public void join(LabNode node) {
        startAndAwait(node, "--kubeconfig=" + kubeconfigOf(node), "--proxy-kubeconfig=" + plane.proxyKubeconfig());
    }

    /** Starts the agent with these credentials, and returns once the Node is Ready. */
    public void startAndAwait(LabNode node, String... credentialFlags) {
        node.agent()
                .configure("""
                        authentication:
                          anonymous: {enabled: false}
                          webhook: {cacheTTL: 0s, enabled: true}
                          x509: {clientCAFile: %s}
                        """.formatted(plane.authority().certificate()))
                .addFlags(credentialFlags)
                .start();
        Wait.until(() -> node.name() + " to be Ready; its log:\n" + node.agent().endOfLog(), Machine.START_UP, () -> {
            node.agent().requireAlive();
            return condition(node, "Ready")
                    .filter(ready -> ready.getStatus().equals("True"))
                    .isPresent();
        });
    }

    public Optional<NodeCondition> condition(LabNode node, String type) {
        Node found = api.nodes().withName(node.name()).get();
        return Stream.ofNullable(found)
                .flatMap(present -> present.getStatus().getConditions().stream())
                .filter(condition -> condition.getType().equals(type))
                .findFirst();
    }

    /** Returns once the controllers have given the namespace what every pod needs. */
    public void awaitNamespace(String name) {
        Wait.until(
                () -> "the controller manager; its log:\n"
                        + controllers.getLast().endOfLog(20),
                Machine.START_UP,
                () -> api.serviceAccounts()
                                        .inNamespace(name)
                                        .withName("default")
                                        .get()
                                != null
                        && api.configMaps()
                                        .inNamespace(name)
                                        .withName("kube-root-ca.crt")
                                        .get()
                                != null);
    }

    @Override
    public void close() {
        api.close();
        controllers.forEach(Daemon::close);
        plane.close();
    }

    /** With a new certificate for the node. */
    public Path kubeconfigOf(LabNode node) {
        Authority.Identity identity = plane.authority().issue("/O=system:nodes/CN=system:node:" + node.name());
        return plane.kubeconfig(identity.asKubeconfigUser());
    }

    private Daemon controller(String program, String... flags) {
        Stream<String> usual = Stream.of(
                Shell.variable("KUBERNETES_BIN") + "/" + program,
                "--kubeconfig=" + kubectl.kubeconfig(),
                "--leader-elect=false",
                "--secure-port=0");
        return new Daemon(Stream.concat(usual, Stream.of(flags)).toList());
    }
}
