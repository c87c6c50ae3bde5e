package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.VolumeMountStatus;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The modes, owners, sizes and propagation of what a container mounts. */
@NodeTest
class MountOptionsIT {
    @Test
    void anUnprivilegedPodCanUseItsVolumesAndOwnsItsToken(Scenario lab) {
        lab.apply(
                "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {script: echo ran, .hidden: ''}}");
        LabPod pod = lab.pod("modest", """
                securityContext: {runAsUser: 1234}
                volumes:
                - {name: disk, emptyDir: {}}
                - {name: memory, emptyDir: {medium: Memory}}
                - {name: settings, configMap: {name: settings, defaultMode: 365}}
                - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
                containers:
                - name: main
                  resources: {limits: {memory: 48Mi}}
                  volumeMounts:
                  - {name: disk, mountPath: /disk}
                  - {name: disk, mountPath: /made, subPath: a/b}
                  - {name: disk, mountPath: /view, readOnly: true, recursiveReadOnly: Disabled}
                  - {name: memory, mountPath: /memory}
                  - {name: settings, mountPath: /settings, readOnly: false}
                  - {name: token, mountPath: /token}
                """).awaitReady();

        assertThat(pod.sh(
                                "stat -L -c '%n %u %a' /disk /disk/a /made /memory /settings/script /settings/.hidden /token/token /etc/hosts")
                        .lines())
                .containsExactly(
                        "/disk 0 777",
                        "/disk/a 0 777",
                        "/made 0 777",
                        "/memory 0 1777",
                        "/settings/script 0 555",
                        "/settings/.hidden 0 555",
                        "/token/token 1234 600",
                        "/etc/hosts 0 644");
        assertThat(pod.sh("cp /settings/script /memory; /memory/script")).isEqualTo("ran");
        assertThat(pod.sh("grep ' /memory ' /proc/mounts"))
                .as("a tmpfs without a size of its own")
                .contains("size=49152k");
        assertThat(pod.sh("touch /view/file /settings/file 2>&1 || true").lines())
                .hasSize(2)
                .allMatch(line -> line.endsWith("Read-only file system"));
        assertThat(pod.container().getVolumeMounts())
                .extracting(VolumeMountStatus::getMountPath, VolumeMountStatus::getRecursiveReadOnly)
                .contains(tuple("/disk", null), tuple("/view", "Disabled"));
    }

    @Test
    void fsGroupReachesSubPathsTokensAndAClaimMadeForThePod(Scenario lab) {
        Path disk = Scratch.folder("disk");
        lab.machine().sh("cd %s; chmod 700 .; touch old; chmod 600 old".formatted(disk));
        lab.apply("""
                apiVersion: v1
                kind: PersistentVolume
                metadata: {name: for-grouped}
                spec:
                  local: {path: %s}
                  storageClassName: for-grouped
                  capacity: {storage: 1Gi}
                  accessModes: [ReadWriteOnce]
                  nodeAffinity:
                    required:
                      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]
                """.formatted(disk, lab.node().name()));
        LabPod pod = lab.pod("grouped", """
                securityContext: {runAsUser: 1234, fsGroup: 4000}
                volumes:
                - {name: memory, emptyDir: {medium: Memory}}
                - {name: token, projected: {sources: [{serviceAccountToken: {path: deep/token}}]}}
                - name: claimed
                  ephemeral:
                    volumeClaimTemplate:
                      spec: {storageClassName: for-grouped, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
                containers:
                - name: main
                  volumeMounts:
                  - {name: memory, mountPath: /made, subPath: new}
                  - {name: token, mountPath: /token}
                  - {name: claimed, mountPath: /claimed}
                """).awaitReady();

        assertThat(pod.sh(
                                "touch /made/file /claimed/new; stat -L -c '%n %u:%g %a' /made /made/file /token/deep/token /claimed /claimed/*")
                        .lines())
                .containsExactly(
                        "/made 0:4000 3777",
                        "/made/file 1234:4000 644",
                        "/token/deep/token 1234:4000 640",
                        "/claimed 0:4000 2770",
                        "/claimed/new 1234:4000 644",
                        "/claimed/old 0:4000 660");
    }

    @Test
    void aMountMadeInOneContainerReachesOnlyThoseThatAskForIt(Scenario lab) {
        LabPod pod = lab.pod("propagating", """
                volumes: [{name: work, emptyDir: {}}]
                containers:
                - name: main
                  securityContext: {privileged: true}
                  volumeMounts: [{name: work, mountPath: /work, mountPropagation: Bidirectional}]
                - name: other
                  volumeMounts:
                  - {name: work, mountPath: /following, mountPropagation: HostToContainer}
                  - {name: work, mountPath: /private}
                """).awaitReady();
        Path onNode =
                lab.machine().file("/var/lib/kubelet/pods/" + pod.uid() + "/volumes/kubernetes.io~empty-dir/work");

        pod.sh("mkdir /work/inner; mount -t tmpfs inner /work/inner; touch /work/inner/file");

        assertThat(onNode.resolve("inner/file")).exists();
        assertThat(pod.sh("other", "find /following /private -type f")).isEqualTo("/following/inner/file");
        pod.sh("umount /work/inner");
        assertThat(onNode.resolve("inner")).isEmptyDirectory();
    }

    @Test
    void aHostPathIsMadeOrCheckedAsItsTypeSays(Scenario lab) {
        Path host = Scratch.folder("host");
        LabPod pod = lab.pod("typed", """
                volumes:
                - {name: file, hostPath: {path: %1$s/file, type: FileOrCreate}}
                - {name: deep, hostPath: {path: %1$s/a/b, type: DirectoryOrCreate}}
                - {name: untyped, hostPath: {path: %1$s/untyped}}
                - {name: device, hostPath: {path: /dev/null, type: CharDevice}}
                containers:
                - name: main
                  volumeMounts:
                  - {name: file, mountPath: /v/file}
                  - {name: deep, mountPath: /v/deep}
                  - {name: untyped, mountPath: /v/untyped}
                  - {name: device, mountPath: /v/device}
                """.formatted(host));
        LabPod mistyped = lab.pod("mistyped", """
                volumes:
                - {name: orphan, hostPath: {path: %1$s/absent/file, type: FileOrCreate}}
                - {name: socket, hostPath: {path: %1$s, type: Socket}}
                - {name: block, hostPath: {path: /dev/null, type: BlockDevice}}
                containers:
                - name: main
                  volumeMounts: [{name: orphan, mountPath: /a}, {name: socket, mountPath: /b}, {name: block, mountPath: /c}]
                """.formatted(host));

        assertThat(pod.awaitReady().sh("cd /v; stat -c '%n %A' *").lines())
                .containsExactly("deep drwxr-xr-x", "device crw-rw-rw-", "file -rw-r--r--", "untyped drwxr-xr-x");
        mistyped.awaitEvent("Warning FailedMount", "\"orphan\"", "absent/file");
        mistyped.awaitEvent("Warning FailedMount", "\"socket\"", "is not a socket");
        mistyped.awaitEvent("Warning FailedMount", "\"block\"", "is not a block device");
        assertThat(host.resolve("absent")).doesNotExist();
    }
}
