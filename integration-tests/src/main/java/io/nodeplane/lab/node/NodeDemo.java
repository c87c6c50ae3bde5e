package io.nodeplane.lab.node;

import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.time.Duration;

/** What {@code scripts/demo --node} shows: a Deployment and its Service on a cluster of one node. */
public final class NodeDemo {
    private static final String REQUESTS =
            "for i in $(seq 60); do timeout 2 wget -qO- $WEB_SERVICE_HOST; done | sort | uniq -c";

    private final Kubectl kubectl;

    private NodeDemo(Kubectl kubectl) {
        this.kubectl = kubectl;
    }

    /** The arguments go to the node's agent. */
    public static void main(String[] flags) {
        step("Starting etcd, the API server, the scheduler, the controller manager and containerd");
        try (NodeCluster cluster = new NodeCluster();
                LabNode node = new Rack().boot(Variant.fromEnvironment())) {
            step("Starting the node's agent");
            node.agent().addFlags(flags);
            cluster.joinWithOneCredential(node);
            cluster.awaitNamespace("default");
            try {
                new NodeDemo(cluster.kubectl()).run();
            } catch (IllegalStateException e) {
                System.err.println(
                        "The end of the agent's log:\n" + node.agent().endOfLog());
                throw e;
            }
        }
    }

    private void run() {
        show("get", "nodes", "--output=wide");
        show("apply", "--filename=examples/node/web.yaml");
        show("rollout", "status", "deployment/web", "--timeout=90s");
        show("wait", "--for=condition=Ready", "pod/client", "--timeout=90s");
        show("get", "pods,services", "--output=wide");
        showRequestsReaching(3);
        show("scale", "deployment/web", "--replicas=2");
        showRequestsReaching(2);
    }

    private void showRequestsReaching(int pods) {
        step("60 requests from the pod \"client\" to the Service");
        Wait.until(() -> "answers from " + pods + " pods, but got:\n" + requests(), Duration.ofMinutes(1), () -> {
            String answers = requests();
            boolean spread = answers.matches("( +\\d+ hello web-\\S+\n){" + pods + "}");
            if (spread) {
                System.out.print(answers);
            }
            return spread;
        });
    }

    private String requests() {
        return kubectl.run("exec", "client", "--", "sh", "-c", REQUESTS);
    }

    private void show(String... arguments) {
        step("kubectl " + String.join(" ", arguments));
        System.out.print(kubectl.run(arguments));
    }

    private static void step(String title) {
        System.out.println("\n==> " + title);
    }
}
