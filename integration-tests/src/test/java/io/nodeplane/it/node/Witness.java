package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** A Ready pod that must come through a disruption untouched. */
record Witness(LabPod pod, String containerId, int versionsBefore) {
    /** It has a probe, an init container and volumes, which a restarted agent could each get wrong. */
    static final String SPEC = """
            volumes: [{name: state, emptyDir: {medium: Memory}}]
            initContainers: [{name: init, args: [echo once >>/state/inits], volumeMounts: [{name: state, mountPath: /state}]}]
            containers:
            - name: main
              command: [serve]
              volumeMounts: [{name: state, mountPath: /state}]
              readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
            """;

    static Witness of(LabPod pod) {
        pod.awaitReady();
        return new Witness(pod, pod.containerId(), pod.history().size());
    }

    /** One from the API, and a static one. */
    static List<Witness> ofEachSource(Scenario lab) {
        return List.of(lab.pod("witness", SPEC), lab.staticPod("static-witness", SPEC)).stream()
                .map(Witness::of)
                .toList();
    }

    static void expectUntouchedByANewAgent(Scenario lab, List<Witness> witnesses, String newPod) {
        // Once a new pod is Ready, the agent has had its say about the old ones. It names its node, because after an
        // outage of the API server the scheduler can take longer to come back than a silent Node is given.
        lab.pod(
                        newPod,
                        "{nodeName: %s, containers: [{name: main}]}"
                                .formatted(lab.node().name()))
                .awaitReady();
        witnesses.forEach(Witness::assertNeverRestarted);
        // A restarted kubelet forgets its probes' results, and reports such pods unready until it has probed again.
        if (!lab.onRealKubelet()) {
            witnesses.forEach(Witness::assertNeverUnready);
        }
    }

    void assertNeverRestarted() {
        pod.awaitReady();
        eventually(() -> assertThat(pod.kubectl()
                        .attempt("exec", pod.name(), "--container=main", "--", "cat", "/state/inits")
                        .output())
                .isEqualTo("once\n"));
        assertThat(pod.containerId()).isEqualTo(containerId);
        assertThat(pod.container().getRestartCount()).isZero();
    }

    void assertNeverUnready() {
        assertThat(pod.history().stream().skip(versionsBefore - 1L))
                .extracting(version -> LabPod.conditionOf(version, "Ready"))
                .as("Ready in each version of %s", pod.name())
                .containsOnly("True");
    }
}
