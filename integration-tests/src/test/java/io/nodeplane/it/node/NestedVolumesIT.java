package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Volumes that are mounted inside others. */
@NodeTest
class NestedVolumesIT {
    private static final String SETTINGS = """
            {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %1$s, more: hidden}}
            ---
            {apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: %1$s-key}}
            """;

    @Test
    void aVolumeStaysMountedInsideEachKindOfProjectionAcrossAnEdit(Scenario lab) {
        lab.apply(SETTINGS.formatted("red"));
        LabPod pod = lab.pod("nested", """
                volumes:
                - {name: settings, configMap: {name: settings}}
                - {name: keys, secret: {secretName: keys}}
                - {name: self, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
                - {name: all, projected: {sources: [{configMap: {name: settings}}]}}
                - {name: work, emptyDir: {}}
                containers:
                - name: main
                  volumeMounts:
                  - {name: settings, mountPath: /c}
                  - {name: work, mountPath: /c/more}
                  - {name: keys, mountPath: /var/run/secrets}
                  - {name: self, mountPath: /self/}
                  - {name: all, mountPath: /self/a/b}
                  - {name: work, mountPath: /self/a/b/work}
                """).awaitReady();
        pod.sh("echo kept >/c/more/note");

        lab.apply(SETTINGS.formatted("blue"));
        lab.kubectl().run("annotate", "pod", "nested", "nudge=1");

        eventually(() -> assertThat(pod.sh("cat /c/colour /self/a/b/colour /var/run/secrets/key"))
                .isEqualTo("blueblueblue-key"));
        assertThat(pod.sh(
                        "cat /c/more/note /self/a/b/work/note /var/run/secrets/kubernetes.io/serviceaccount/namespace"))
                .isEqualTo("kept\nkept\n" + lab.namespace());
    }

    /** The kubelet makes only directories, and only in projected volumes. */
    @Test
    @OursOnly
    void aFileFitsInsideAConfigMapAndAVolumeInsideAReadOnlyEmptyDir(Scenario lab) {
        lab.apply(SETTINGS.formatted("red"));
        LabPod pod = lab.pod("files", """
                volumes:
                - {name: settings, configMap: {name: settings}}
                - {name: keys, secret: {secretName: keys}}
                - {name: work, emptyDir: {}}
                containers:
                - name: main
                  volumeMounts:
                  - {name: settings, mountPath: /c}
                  - {name: keys, mountPath: /c/key, subPath: key}
                  - {name: work, mountPath: /work, readOnly: true}
                  - {name: keys, mountPath: /work/keys}
                  - {name: keys, mountPath: /c/more, subPath: key}
                  - {name: settings, mountPath: /plain}
                """).awaitReady();

        assertThat(pod.sh("cat /c/more /plain/more")).isEqualTo("red-keyhidden");
        assertThat(pod.sh("cat /c/colour /c/key /work/keys/key")).isEqualTo("redred-keyred-key");
    }
}
