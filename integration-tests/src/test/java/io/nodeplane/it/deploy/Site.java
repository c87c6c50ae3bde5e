package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.nodeplane.lab.Manual;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Machine;
import io.nodeplane.lab.node.NodeCluster;
import java.nio.file.Path;
import java.util.List;

/** A new cluster of one node, which has containerd and no proxy. */
final class Site implements AutoCloseable {
    private final NodeCluster cluster = new NodeCluster();
    private final Operator operator = new Operator(cluster.plane());
    private final LabNode node;

    Site(LabNode node) {
        this.node = node;
    }

    NodeCluster cluster() {
        return cluster;
    }

    LabNode node() {
        return node;
    }

    Machine machine() {
        return node.machine();
    }

    /** Runs commands as the cluster's operator. */
    String run(String script) {
        return operator.run("NODE=%s IMAGE=%s%n%s".formatted(node.name(), Release.IMAGE.name(), script));
    }

    /** Gives the node our image and the real kubelet. */
    void joinForDaemonSets() {
        // A DaemonSet mounts this folder. It stays empty, so that no privileged container can load a module.
        machine().overlay("/usr/lib");
        machine().sh("mkdir -p /lib/modules && mount -t tmpfs tmpfs /lib/modules");
        machine()
                .sh("export TMPDIR=/run/tmp; cd '%s'%n%s"
                        .formatted(Path.of("").toAbsolutePath(), Manual.INSTALL.commands("Without a registry")));
        node.agent().withoutKubeProxy();
        cluster.join(node);
    }

    /** Starts the pod "client", and two pods behind the Service "web". A busy machine cannot make them unready again. */
    void startWorkload() {
        cluster.awaitNamespace("default");
        run("""
                kubectl apply --filename=- <<END
                apiVersion: apps/v1
                kind: Deployment
                metadata: {name: web}
                spec:
                  replicas: 2
                  selector: {matchLabels: {app: web}}
                  template:
                    metadata: {labels: {app: web}}
                    spec:
                      containers:
                      - name: web
                        image: %1$s
                        command: [serve, hello]
                        startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, failureThreshold: 300}
                END
                kubectl expose deployment web --type=NodePort --port=80 --target-port=8080
                kubectl run client --image=%1$s
                kubectl rollout status deployment/web
                kubectl wait --for=condition=Ready --timeout=10m pod/client
                """.formatted(Image.BUSYBOX));
    }

    String clusterIp() {
        return web().getClusterIP();
    }

    String nodePort() {
        return machine().address() + ":" + web().getPorts().getFirst().getNodePort();
    }

    /** Scales "web", and waits until the client reaches just so many pods, which takes a proxy that is at work. */
    void assertServiceFollowsScalingTo(int pods) {
        run("kubectl scale deployment/web --replicas=" + pods);
        String requests = "for i in $(seq 40); do timeout 10 wget -qO- %s || exit; done".formatted(clusterIp());
        eventually(() -> assertThat(cluster.kubectl()
                        .run("exec", "client", "--", "sh", "-c", requests)
                        .lines()
                        .distinct())
                .hasSize(pods)
                .allMatch(answer -> answer.startsWith("hello web-")));
    }

    /** The pods that stock monitoring takes for kube-proxy. */
    List<Pod> proxyPods() {
        return cluster.api()
                .pods()
                .inNamespace("kube-system")
                .withLabel("k8s-app", "kube-proxy")
                .list()
                .getItems();
    }

    /** A page of the proxy's metrics port. */
    String ask(String path) {
        return machine().get("127.0.0.1", 10249, path).body();
    }

    /** The node's nat table. */
    String nat() {
        return machine().sh(iptables() + "-save -t nat");
    }

    static String iptables() {
        return "iptables-" + Variant.fromEnvironment().tools();
    }

    /** What helps to understand a failure. */
    String evidence() {
        return run("""
                        kubectl get pods --all-namespaces --output=wide || true
                        kubectl events --all-namespaces | tail -n 25
                        kubectl -n kube-system logs --selector=k8s-app=kube-proxy --all-containers --tail=25 || true
                        """)
                + node.agent().endOfLog()
                + machine().sh("[ ! -e /var/log/units ] || tail -n 40 /var/log/units");
    }

    @Override
    public void close() {
        node.close();
        cluster.close();
    }

    private ServiceSpec web() {
        return cluster.api()
                .services()
                .inNamespace("default")
                .withName("web")
                .get()
                .getSpec();
    }
}
