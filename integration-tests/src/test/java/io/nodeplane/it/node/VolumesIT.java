package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Kubectl;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Every supported kind of volume. */
@NodeTest
class VolumesIT {
    private static final String SETTINGS = """
            {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %1$s, size: big}, binaryData: {raw: AAEC}}
            ---
            {apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: %1$s-key}}
            """;

    @Test
    void emptyDirsAndHostPathsAreSharedAndFsGroupOwnsOnlyTheFormer(Scenario lab) {
        Path host = Scratch.folder("host");
        Scratch.write(host.resolve("greeting"), "from the host");
        lab.apply(SETTINGS.formatted("red"));
        LabPod pod = lab.pod("sharing", """
                securityContext: {fsGroup: 4000}
                volumes:
                - {name: disk, emptyDir: {}}
                - {name: memory, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
                - {name: host, hostPath: {path: %1$s, type: Directory}}
                - {name: made, hostPath: {path: %1$s/made, type: DirectoryOrCreate}}
                - {name: keys, secret: {secretName: keys, defaultMode: 256}}
                initContainers: [{name: writer, args: [echo handed over >/disk/note], volumeMounts: [{name: disk, mountPath: /disk}]}]
                containers:
                - name: main
                  volumeMounts:
                  - {name: disk, mountPath: /disk}
                  - {name: memory, mountPath: /memory}
                  - {name: host, mountPath: /host, readOnly: true}
                  - {name: made, mountPath: /made}
                  - {name: keys, mountPath: /keys}
                """.formatted(host)).awaitReady();
        LabPod mistyped = lab.pod("mistyped", """
                volumes: [{name: host, hostPath: {path: %s/greeting, type: Directory}}]
                containers: [{name: main, volumeMounts: [{name: host, mountPath: /host}]}]
                """.formatted(host));

        assertThat(pod.sh("cat /disk/note /host/greeting")).isEqualTo("handed over\nfrom the host");
        assertThat(pod.sh("grep /memory /proc/mounts")).contains("tmpfs", "size=8192k");
        assertThat(pod.sh("touch /host/file 2>&1 || true")).contains("Read-only file system");
        assertThat(pod.sh("stat -L -c '%n %g %a' /disk /disk/note /keys/key /made")
                        .lines())
                .containsExactly("/disk 4000 2777", "/disk/note 4000 644", "/keys/key 4000 440", "/made 0 755");
        pod.sh("echo -n to the host >/made/reply");
        assertThat(host.resolve("made/reply")).hasContent("to the host");
        mistyped.awaitEvent("Warning FailedMount", "greeting is not a directory");
    }

    @Test
    void apiObjectsAppearAsFilesAndFollowEdits(Scenario lab) {
        lab.apply(SETTINGS.formatted("red"));
        LabPod pod = lab.pod("reader", """
                volumes:
                - {name: settings, configMap: {name: settings}}
                - {name: keys, secret: {secretName: keys, items: [{key: key, path: deep/key, mode: 256}]}}
                - {name: absent, configMap: {name: absent, optional: true}}
                - name: self
                  downwardAPI:
                    items:
                    - {path: labels, fieldRef: {fieldPath: metadata.labels}}
                    - {path: memory, resourceFieldRef: {containerName: main, resource: limits.memory, divisor: 1Mi}}
                - name: all
                  projected:
                    sources:
                    - configMap: {name: settings, items: [{key: colour, path: colour}]}
                    - secret: {name: keys}
                    - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
                containers:
                - name: main
                  resources: {limits: {memory: 64Mi}}
                  volumeMounts:
                  - {name: settings, mountPath: /settings}
                  - {name: keys, mountPath: /keys}
                  - {name: absent, mountPath: /absent}
                  - {name: self, mountPath: /self}
                  - {name: all, mountPath: /all}
                """).awaitReady();
        assertThat(pod.sh("for f in /settings/colour /keys/deep/key /self/* /all/*; do echo $f $(cat $f); done")
                        .lines())
                .containsExactly(
                        "/settings/colour red",
                        "/keys/deep/key red-key",
                        "/self/labels app=\"reader\"",
                        "/self/memory 64",
                        "/all/colour red",
                        "/all/key red-key",
                        "/all/name reader");
        assertThat(pod.sh(
                                "xxd -p /settings/raw; readlink /settings/size; stat -L -c %a /settings/size /keys/deep/key; ls /absent")
                        .lines())
                .containsExactly("000102", "..data/size", "644", "400");
        assertThat(pod.sh("grep ' /keys ' /proc/mounts")).startsWith("tmpfs /keys tmpfs ro");
        String volumes = "/var/lib/kubelet/pods/" + pod.uid() + "/volumes/kubernetes.io~";

        lab.apply(SETTINGS.formatted("blue"));

        if (lab.onRealKubelet()) {
            // The kubelet rewrites volumes only when it syncs the pod, once a minute or when the pod changes.
            lab.kubectl().run("annotate", "pod", "reader", "nudge=1");
        }
        // Well short of the minute between two syncs, so it takes a watch.
        eventually(lab.onRealKubelet() ? Patience.LIMIT : Duration.ofSeconds(30), () -> {
            assertThat(lab.machine().file(volumes + "configmap/settings/colour"))
                    .hasContent("blue");
            assertThat(lab.machine().file(volumes + "secret/keys/deep/key")).hasContent("blue-key");
        });
        lab.kubectl().run("label", "pod", "reader", "tier=front");
        eventually(() -> assertThat(pod.sh("cat /settings/colour /all/key /self/labels"))
                .isEqualTo("blueblue-keyapp=\"reader\"\ntier=\"front\""));
    }

    @Test
    void aPodsTokensWorkAgainstTheApi(Scenario lab) {
        LabPod pod = lab.pod("caller", """
                volumes:
                - {name: kubectl, hostPath: {path: %s, type: File}}
                - name: vault
                  projected: {sources: [{serviceAccountToken: {path: token, audience: vault, expirationSeconds: 600}}]}
                containers:
                - {name: main, volumeMounts: [{name: kubectl, mountPath: /bin/kubectl}, {name: vault, mountPath: /vault}]}
                """.formatted(Kubectl.program())).awaitReady();

        // This takes the token, the authority, the Service variables and the proxy's rules.
        eventually(() -> assertThat(pod.sh("kubectl auth whoami 2>&1 || true"))
                .contains("system:serviceaccount:" + lab.namespace() + ":default", pod.uid()));

        JsonNode claims =
                Documents.parse(new String(Base64.getUrlDecoder().decode(pod.sh("cut -d. -f2 /vault/token")), UTF_8));
        assertThat(claims.path("aud")).extracting(JsonNode::asString).containsExactly("vault");
        assertThat(claims.path("exp").asLong() - claims.path("iat").asLong()).isEqualTo(600);
    }

    @Test
    @Tag("slow")
    void aTokenIsRenewedBeforeItExpires(Scenario lab) {
        Duration shortestLife = Duration.ofMinutes(10);
        LabPod pod = lab.pod("patient", """
                volumes:
                - {name: short, projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: %d}}]}}
                containers: [{name: main, volumeMounts: [{name: short, mountPath: /short}]}]
                """.formatted(shortestLife.toSeconds())).awaitReady();
        Path token = lab.machine()
                .file("/var/lib/kubelet/pods/" + pod.uid() + "/volumes/kubernetes.io~projected/short/token");
        String first = pod.sh("cat /short/token");
        assertThat(token).hasContent(first);

        eventually(shortestLife, () -> assertThat(token).content().isNotEqualTo(first));

        assertThat(lab.kubectl().run("auth", "whoami", "--token=" + pod.sh("cat /short/token")))
                .contains(pod.uid());
    }

    @Test
    void localAndHostPathPersistentVolumesKeepTheirData(Scenario lab) {
        Path local = Scratch.folder("local");
        Path onHost = Scratch.folder("on-host");
        claim(lab, "local", "local: {path: %s}".formatted(local));
        claim(lab, "on-host", "hostPath: {path: %s}".formatted(onHost));
        LabPod pod = lab.pod("keeper", """
                restartPolicy: Never
                volumes:
                - {name: local, persistentVolumeClaim: {claimName: local}}
                - {name: on-host, persistentVolumeClaim: {claimName: on-host}}
                containers:
                - name: main
                  args: [echo kept | tee /local/data /on-host/data]
                  volumeMounts: [{name: local, mountPath: /local}, {name: on-host, mountPath: /on-host}]
                """).awaitPhase("Succeeded");

        pod.delete();
        eventually(() -> assertThat(lab.machine().list("/var/lib/kubelet/pods")).doesNotContain(pod.uid()));

        assertThat(local.resolve("data")).hasContent("kept");
        assertThat(onHost.resolve("data")).hasContent("kept");
    }

    @Test
    void aVolumeOfAnotherNodeIsNotMounted(Scenario lab) {
        claim(lab, "far", "local: {path: %s}".formatted(Scratch.folder("far")), "elsewhere");

        LabPod pod = lab.pod("misplaced", """
                nodeName: %s
                volumes: [{name: far, persistentVolumeClaim: {claimName: far}}]
                containers: [{name: main, volumeMounts: [{name: far, mountPath: /far}]}]
                """.formatted(lab.node().name()));

        pod.awaitEvent("Warning FailedMount", "NodeAffinity check failed");
        assertThat(pod.status().getPhase()).isEqualTo("Pending");
    }

    @Test
    void aSubPathMountsPartOfAVolumeAndCannotLeaveIt(Scenario lab) {
        lab.apply(SETTINGS.formatted("red"));
        Path outside = Scratch.folder("outside");
        LabPod pod = lab.pod("partial", """
                volumes: [{name: work, emptyDir: {}}, {name: settings, configMap: {name: settings}}]
                initContainers:
                - name: prepare
                  args: [ln -s %s /data/way-out; mkdir /data/real; echo inside >/data/real/file; ln -s real /data/way-in]
                  volumeMounts: [{name: work, mountPath: /data}]
                containers:
                - name: main
                  env: [{name: PART, value: mine}]
                  volumeMounts:
                  - {name: work, mountPath: /whole}
                  - {name: work, mountPath: /part, subPathExpr: new/$(PART)}
                  - {name: work, mountPath: /linked, subPath: way-in}
                  - {name: settings, mountPath: /etc/colour, subPath: colour}
                - {name: escaper, volumeMounts: [{name: work, mountPath: /loot, subPath: way-out}]}
                - {name: digger, volumeMounts: [{name: work, mountPath: /loot, subPath: way-out/dug}]}
                """.formatted(outside));

        pod.awaitWaiting("escaper", "CreateContainerConfigError", "subPath");
        pod.awaitWaiting("digger", "CreateContainerConfigError", "subPath");
        assertThat(outside).isEmptyDirectory();
        eventually(() -> assertThat(pod.container().getReady()).isTrue());
        assertThat(pod.sh("echo through >/part/file; cat /whole/new/mine/file /linked/file /etc/colour"))
                .isEqualTo("through\ninside\nred");
    }

    private static void claim(Scenario lab, String name, String source) {
        claim(lab, name, source, lab.node().name());
    }

    private static void claim(Scenario lab, String name, String source, String node) {
        lab.apply("""
                apiVersion: v1
                kind: PersistentVolume
                metadata: {name: %1$s}
                spec:
                  %2$s
                  capacity: {storage: 1Gi}
                  accessModes: [ReadWriteOnce]
                  nodeAffinity:
                    required:
                      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%3$s]}]}]
                ---
                apiVersion: v1
                kind: PersistentVolumeClaim
                metadata: {name: %1$s}
                spec: {volumeName: %1$s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
                """.formatted(name, source, node));
    }
}
