package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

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
