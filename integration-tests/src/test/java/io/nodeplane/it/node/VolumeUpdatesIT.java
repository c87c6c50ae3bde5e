package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Volumes whose objects come, go and lose keys while the pod lives. */
@NodeTest
class VolumeUpdatesIT {
    @Test
    void optionalObjectsComeAndGoAndARequiredOneLeavesItsFilesBehind(Scenario lab) {
        lab.apply("""
                {apiVersion: v1, kind: ConfigMap, metadata: {name: shrinking}, data: {kept: a, dropped: b}}
                ---
                {apiVersion: v1, kind: ConfigMap, metadata: {name: required}, data: {key: c}}
                ---
                {apiVersion: v1, kind: Secret, metadata: {name: leaving}, stringData: {key: d}}
                """);
        LabPod pod = lab.pod("follower", """
                volumes:
                - {name: shrinking, configMap: {name: shrinking}}
                - {name: required, configMap: {name: required}}
                - {name: leaving, secret: {secretName: leaving, optional: true}}
                - name: coming
                  projected:
                    sources:
                    - secret: {name: coming, optional: true, items: [{key: key, path: deep/key}, {key: absent, path: absent}]}
                containers:
                - name: main
                  volumeMounts:
                  - {name: shrinking, mountPath: /v/shrinking}
                  - {name: required, mountPath: /v/required}
                  - {name: leaving, mountPath: /v/leaving}
                  - {name: coming, mountPath: /v/coming}
                """).awaitReady();
        String list = "cd /v; echo */*";
        assertThat(pod.sh(list)).isEqualTo("leaving/key required/key shrinking/dropped shrinking/kept");

        lab.kubectl().run("delete", "configmap/required", "secret/leaving");
        lab.apply("""
                {apiVersion: v1, kind: ConfigMap, metadata: {name: shrinking}, data: {kept: a}}
                ---
                {apiVersion: v1, kind: Secret, metadata: {name: coming}, stringData: {key: e}}
                """);

        eventually(() -> {
            nudge(lab, pod);
            assertThat(pod.sh(list)).isEqualTo("coming/deep required/key shrinking/kept");
        });
        assertThat(pod.sh("cat /v/coming/deep/key /v/required/key")).isEqualTo("ec");
        pod.awaitEvent("Warning FailedMount", "configmap \"required\" not found");
    }

    @Test
    void aSubPathAndAVariableShowAnEditOnlyAfterARestart(Scenario lab) {
        String settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %s}}";
        lab.apply(settings.formatted("red"));
        LabPod pod = lab.pod("pinned", """
                volumes: [{name: settings, configMap: {name: settings}}]
                containers:
                - name: main
                  args: [await /tmp/quit]
                  envFrom: [{configMapRef: {name: settings}}]
                  volumeMounts: [{name: settings, mountPath: /whole}, {name: settings, mountPath: /part, subPath: colour}]
                """).awaitReady();
        String colours = "echo $(cat /whole/colour) $(cat /part) $colour";

        lab.apply(settings.formatted("blue"));
        eventually(() -> {
            nudge(lab, pod);
            assertThat(pod.sh(colours)).isEqualTo("blue red red");
        });

        // The container can exit before the command has answered.
        var _ = lab.kubectl().attempt("exec", "pinned", "--", "touch", "/tmp/quit");
        eventually(() -> assertThat(pod.container().getRestartCount()).isOne());
        assertThat(pod.awaitReady().sh(colours)).isEqualTo("blue blue blue");
    }

    @Test
    void aMissingKeyIsNamedAndHoldsThePodBack(Scenario lab) {
        lab.apply("""
                {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: red}}
                ---
                {apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {front: door}}
                """);
        LabPod byVolume = lab.pod("by-volume", """
                volumes:
                - {name: settings, configMap: {name: settings, items: [{key: shape, path: shape}]}}
                - {name: keys, secret: {secretName: keys, items: [{key: back, path: back}]}}
                containers: [{name: main, volumeMounts: [{name: settings, mountPath: /settings}, {name: keys, mountPath: /keys}]}]
                """);
        LabPod byVariable = lab.pod(
                "by-variable",
                "containers: [{name: main, env: [{name: KEY, valueFrom: {secretKeyRef: {name: keys, key: back}}}]}]");

        byVolume.awaitEvent("Warning FailedMount", "\"settings\"", "non-existent config key: shape");
        byVolume.awaitEvent("Warning FailedMount", "\"keys\"", "non-existent secret key: back");
        byVariable.awaitWaiting(
                "main", "CreateContainerConfigError", "key back in Secret " + lab.namespace() + "/keys");
        assertThat(byVolume.status().getPhase()).isEqualTo("Pending");
    }

    /** The kubelet rewrites volumes only when it syncs the pod, once a minute or when the pod changes. */
    private static void nudge(Scenario lab, LabPod pod) {
        if (lab.onRealKubelet()) {
            lab.kubectl().run("annotate", "--overwrite", "pod", pod.name(), "nudge=" + System.nanoTime());
        }
    }
}
