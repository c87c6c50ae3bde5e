package io.nodeplane.it.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Pods that the node refuses. They name their node, so the scheduler has no say. */
@NodeTest
class AdmissionIT {
    @Test
    void aPodThatDoesNotFitFailsWithTheReason(Scenario lab) {
        lab.pod("holder", "containers: [{name: main, ports: [{containerPort: 80, hostPort: 31001}]}]")
                .awaitReady();
        Map<String, String> specs = Map.of(
                "OutOfcpu", "containers: [{name: main, resources: {requests: {cpu: 4000}}}]",
                "OutOfmemory", "containers: [{name: main, resources: {requests: {memory: 100Ti}}}]",
                "NodeAffinity", "nodeSelector: {lab.test/rack: two}\ncontainers: [{name: main}]",
                "NodePorts", "containers: [{name: main, ports: [{containerPort: 80, hostPort: 31001}]}]",
                "PodOSNotSupported", "os: {name: windows}\ncontainers: [{name: main}]",
                "SysctlForbidden",
                        "securityContext: {sysctls: [{name: kernel.msgmax, value: '9000'}]}\ncontainers: [{name: main}]");

        specs.forEach((reason, spec) -> expectRefusal(bind(lab, reason, spec), reason));
    }

    /** The kubelet has these volumes and fields. A failed pod would be replaced at once, for ever. */
    @Test
    @OursOnly
    void aPodThatAsksForSomethingUnsupportedWaitsAndSaysWhy(Scenario lab) {
        Map<String, String> specs = Map.of(
                "iscsi",
                """
                volumes: [{name: share, iscsi: {targetPortal: 127.0.0.1, iqn: 'iqn.2026-01.test.lab:disk', lun: 0}}]
                containers: [{name: main, volumeMounts: [{name: share, mountPath: /share}]}]
                """,
                "resourceClaims",
                "resourceClaims: [{name: gpu, resourceClaimName: gpu}]\ncontainers: [{name: main}]");

        specs.forEach((field, spec) -> {
            LabPod pod = bind(lab, field, spec);
            pod.awaitWaiting("main", "Unsupported", field);
            pod.awaitEvent("Warning Unsupported", field);
            assertThat(pod.statusColumn()).isEqualTo("Unsupported");
            assertThat(pod.status().getMessage()).contains(field);
            assertThat(pod.history())
                    .allMatch(version -> version.getStatus().getPhase().equals("Pending"));
            pod.delete();
            pod.awaitGone();
        });
    }

    @Test
    void whatHasNoEffectKeepsNoPodFromRunning(Scenario lab) {
        LabPod pod = bind(lab, "harmless", """
                volumes:
                - {name: unused, nfs: {server: 127.0.0.1, path: /}}
                - {name: empty, projected: {sources: []}}
                containers:
                - name: main
                  resources: {limits: {hugepages-2Mi: "0", memory: 64Mi}}
                  volumeMounts: [{name: empty, mountPath: /empty}]
                """);

        assertThat(pod.awaitReady().sh("ls /empty")).isEmpty();
    }

    private static LabPod bind(Scenario lab, String name, String spec) {
        return lab.pod(name.toLowerCase(Locale.ROOT), "nodeName: " + lab.node().name() + "\n" + spec);
    }

    private static void expectRefusal(LabPod pod, String reason) {
        assertThat(pod.awaitPhase("Failed").status().getReason()).isEqualTo(reason);
        assertThat(pod.status().getPodIP()).isNull();
        pod.awaitEvent("Warning " + reason);
        pod.delete();
        pod.awaitGone();
    }
}
