package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One process without privileges is several Nodes. */
@NodeTest
@OursOnly
@Tag("plugins")
class SimulatedNodesIT {
    private static final int NODES = 3;

    @Test
    void podsGetAddressesAndDoAsTheirAnnotationsSay(Scenario lab) {
        String name = lab.namespace();
        lab.bootNode().machine().sh("install -d -o nobody /var/lib/simulation");
        try (Daemon first = simulate(lab)) {
            for (int i = 1; i <= NODES; i++) {
                String patch = "{\"spec\": {\"podCIDR\": \"10.200.%d.0/24\"}}".formatted(i);
                String node = name + "-" + i;
                eventually(() -> assertThat(lab.kubectl()
                                .attempt("patch", "node", node, "--patch=" + patch)
                                .status())
                        .as(first.log())
                        .isZero());
            }
            lab.kubectl()
                    .feed("""
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 9
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: %s}
    """.formatted(spec(lab, "Always")), "create", "--filename=-")
                    .orThrow();
            lab.kubectl().run("rollout", "status", "deployment/web");
            assertThat(lab.podsOf("web"))
                    .allSatisfy(pod -> assertThat(pod.awaitReady().status().getPodIP())
                            .startsWith("10.200."
                                    + pod.now().getSpec().getNodeName().substring(name.length() + 1) + "."));

            pod(lab, "succeeds", "Never", "simulated.nodeplane.io/run-for: 1s").awaitPhase("Succeeded");
            LabPod fails = pod(
                    lab,
                    "fails",
                    "Never",
                    "simulated.nodeplane.io/run-for: 500ms, simulated.nodeplane.io/exit-code: '7'");
            assertThat(fails.awaitPhase("Failed")
                            .container()
                            .getState()
                            .getTerminated()
                            .getExitCode())
                    .isEqualTo(7);
            LabPod mistyped = pod(lab, "mistyped", "Always", "simulated.nodeplane.io/start-delay: soon");
            mistyped.await(
                    "to name the annotation",
                    pod -> String.valueOf(pod.getStatus().getMessage()).contains("start-delay is \"soon\""));
            lab.kubectl().run("annotate", "pod", "mistyped", "simulated.nodeplane.io/start-delay-");
            mistyped.awaitReady();
            assertThat(lab.kubectl().attempt("logs", "mistyped").output()).contains("simulated does not support logs");
        }

        List<String> before = addresses(lab);
        try (Daemon _ = simulate(lab)) {
            lab.kubectl().run("scale", "deployment/web", "--replicas=18");
            eventually(() -> assertThat(addresses(lab))
                    .hasSize(18)
                    .doesNotContainNull()
                    .doesNotHaveDuplicates()
                    .containsAll(before));
            assertThat(lab.podsOf("web"))
                    .allSatisfy(pod -> assertThat(pod.history().stream()
                                    .map(version -> LabPod.conditionOf(version, "Ready"))
                                    .dropWhile(ready -> !ready.equals("True")))
                            .allMatch("True"::equals));
            lab.kubectl().run("delete", "deployment,pods", "--all", "--cascade=foreground");
        }
        lab.kubectl().run("delete", "nodes", "--selector=lab.test/owner=" + name);
    }

    /** As nobody, who can still read the built tree wherever it is. */
    private static Daemon simulate(Scenario lab) {
        Path config = Scratch.write(Scratch.folder("simulation").resolve("config.yaml"), """
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    authentication: {x509: {clientCAFile: %s}}
    """.formatted(
                        lab.cluster().plane().authority().certificate()));

        return lab.machine()
                .start(List.of(
                        "setpriv",
                        "--reuid=nobody",
                        "--securebits=+no_setuid_fixup",
                        "--inh-caps=+dac_read_search",
                        "--ambient-caps=+dac_read_search",
                        lab.variant().program(),
                        "--pod-provider=simulated",
                        "--simulated-nodes=" + NODES,
                        "--hostname-override=" + lab.namespace(),
                        "--node-labels=lab.test/owner=" + lab.namespace(),
                        "--without-proxy",
                        "--root-dir=/var/lib/simulation",
                        "--kubelet-config=" + config,
                        "--kubeconfig=" + lab.kubectl().kubeconfig()));
    }

    private static LabPod pod(Scenario lab, String name, String restartPolicy, String annotations) {
        lab.kubectl()
                .feed(
                        "apiVersion: v1%nkind: Pod%nmetadata: {name: %s, annotations: {%s}}%nspec: %s"
                                .formatted(name, annotations, spec(lab, restartPolicy)),
                        "create",
                        "--filename=-")
                .orThrow();
        return lab.podNamed(name);
    }

    private static String spec(Scenario lab, String restartPolicy) {
        return "{restartPolicy: %s, nodeSelector: {lab.test/owner: %s}, tolerations: [{key: nodeplane.io/provider, operator: Exists}], containers: [{name: main, image: none}]}"
                .formatted(restartPolicy, lab.namespace());
    }

    private static List<String> addresses(Scenario lab) {
        return lab.podsOf("web").stream().map(pod -> pod.status().getPodIP()).toList();
    }
}
