package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NodeRuntimeHandler;
import io.fabric8.kubernetes.api.model.NodeRuntimeHandlerFeatures;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only newer runtimes offer. Each test runs its pod on containerd 2, and otherwise expects it to wait. */
@NodeTest
@Tag("plugins")
class RuntimeFeaturesIT {
    private static final boolean OFFERED = Containerd.version().startsWith("2.");

    @Test
    void eachPodWithAUserNamespaceHasARangeOfItsOwn(Scenario lab) {
        assertThat(handlerFeatures(lab)
                        .map(NodeRuntimeHandlerFeatures::getUserNamespaces)
                        .orElse(false))
                .isEqualTo(OFFERED);
        String spec =
                "{hostUsers: false, volumes: [{name: disk, emptyDir: {}}], containers: [{name: main, volumeMounts: [{name: disk, mountPath: /disk}]}]}";
        List<LabPod> pods = List.of(lab.pod("first", spec), lab.pod("second", spec));
        if (!OFFERED) {
            expectToWait(lab, pods.getFirst(), "hostUsers");
            return;
        }

        List<String> maps = pods.stream()
                .map(pod -> pod.awaitReady().sh("echo $(cat /proc/self/uid_map)"))
                .toList();

        assertThat(maps).doesNotHaveDuplicates().allMatch(map -> map.matches("0 [1-9]\\d{4,} 65536"));
        assertThat(pods.getFirst().sh("touch /disk/file; stat -c %u /disk/file"))
                .isEqualTo("0");
        String folder = "/var/lib/kubelet/pods/" + pods.getFirst().uid();
        assertThat(lab.machine().sh("stat -c %u " + folder + "/volumes/*/disk/file"))
                .as("on disk")
                .isEqualTo("0\n");
        assertThat(Documents.parse(lab.machine().sh("cat " + folder + "/userns"))
                        .at("/uidMappings/0/hostId")
                        .asString())
                .isEqualTo(maps.getFirst().split(" ", -1)[1]);
    }

    @Test
    void aRecursivelyReadOnlyMountCoversTheMountsBelowIt(Scenario lab) {
        lab.machine().sh("mkdir -p /var/lib/nested/inner; mount -t tmpfs tmpfs /var/lib/nested/inner");
        String spec = """
                volumes: [{name: host, hostPath: {path: /var/lib/nested}}]
                containers: [{name: main, volumeMounts: [{name: host, mountPath: /host, readOnly: true, recursiveReadOnly: %s}]}]
                """;
        LabPod required = lab.pod("required", spec.formatted("Enabled"));
        LabPod ifPossible = lab.pod("if-possible", spec.formatted("IfPossible")).awaitReady();

        for (LabPod pod : OFFERED ? List.of(ifPossible, required.awaitReady()) : List.of(ifPossible)) {
            assertThat(pod.sh("touch /host/inner/file 2>/dev/null && echo Disabled || echo Enabled"))
                    .isEqualTo(OFFERED ? "Enabled" : "Disabled")
                    .isEqualTo(pod.container().getVolumeMounts().getFirst().getRecursiveReadOnly());
        }
        if (!OFFERED) {
            expectToWait(lab, required, "recursiveReadOnly");
        }
    }

    @Test
    void strictSupplementalGroupsLeaveOutThoseOfTheImage(Scenario lab) {
        String spec =
                "{securityContext: {runAsUser: 0, runAsGroup: 5, supplementalGroups: [7], supplementalGroupsPolicy: %s}, containers: [{name: main, image: '%s'}]}";
        Image grouped = lab.rack().busybox().withFile("lab.test/grouped:1", "etc/group", "hidden:x:9:root");
        lab.node().containerd().load(grouped);
        LabPod strict = lab.pod("strict", spec.formatted("Strict", grouped.name()));

        assertThat(lab.pod("merged", spec.formatted("Merge", grouped.name()))
                        .awaitReady()
                        .sh("id -G"))
                .isEqualTo("5 7 9");
        if (OFFERED) {
            assertThat(strict.awaitReady().sh("id -G")).isEqualTo("5 7");
            assertThat(strict.container().getUser().getLinux().getSupplementalGroups())
                    .containsExactlyInAnyOrder(5L, 7L);
            assertThat(lab.nodeObject().getStatus().getFeatures().getSupplementalGroupsPolicy())
                    .isTrue();
        } else {
            expectToWait(lab, strict, "supplementalGroupsPolicy");
        }
    }

    @Test
    void aContainerRestartsByItsOwnRulesAndPolicy(Scenario lab) {
        LabPod pod = lab.pod("ruled", """
                restartPolicy: Always
                volumes: [{name: state, emptyDir: {}}]
                containers:
                  - name: main
                    args: ['[ ! -e /state/ran ] || exit 1; touch /state/ran; exit 42']
                    restartPolicy: Never
                    restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]
                    volumeMounts: [{name: state, mountPath: /state}]
                """).awaitPhase("Failed");

        assertThat(pod.container().getRestartCount()).isEqualTo(1);
        assertThat(pod.container().getState().getTerminated().getExitCode()).isEqualTo(1);
    }

    /** The kubelet has an error of its own for each. */
    private static void expectToWait(Scenario lab, LabPod pod, String field) {
        if (lab.runsNodeplane()) {
            pod.awaitWaiting("main", "Unsupported", field, "container runtime");
        }
        eventually(() -> assertThat(pod.events()).anyMatch(event -> event.startsWith("Warning")));
        assertThat(pod.status().getPhase()).isNotEqualTo("Running");
    }

    private static Optional<NodeRuntimeHandlerFeatures> handlerFeatures(Scenario lab) {
        return lab.nodeObject().getStatus().getRuntimeHandlers().stream()
                .map(NodeRuntimeHandler::getFeatures)
                .findFirst();
    }
}
