package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Quantity;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a pod learns of itself through the downward API, and where variables are expanded. */
@NodeTest
class ExpansionIT {
    @Test
    void aLimitThatIsNotSetIsTheNodesAndTextArrivesUnharmed(Scenario lab) {
        lab.apply("""
                {apiVersion: v1, kind: ConfigMap, metadata: {name: odd}, data: {1st.key-x: $(ACCOUNT)}, binaryData: {RAW: AAEC}}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: curious, annotations: {note: "grün \\"$(ACCOUNT)\\"\\n\\tend"}}
                spec:
                  volumes: [{name: self, downwardAPI: {items: [{path: all, fieldRef: {fieldPath: metadata.annotations}}]}}]
                  initContainers: [{name: init, args: ['true'], resources: {limits: {cpu: 1250m}, requests: {cpu: 10m}}}]
                  containers:
                  - name: main
                    command: [sleep, '600']
                    volumeMounts: [{name: self, mountPath: /self}]
                    envFrom: [{configMapRef: {name: odd}}]
                    env:
                    - {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
                    - {name: NOTE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['note']"}}}
                    - {name: NO_LABEL, valueFrom: {fieldRef: {fieldPath: "metadata.labels['absent']"}}}
                    - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
                    - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
                    - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
                    - {name: NO_REQUEST, valueFrom: {resourceFieldRef: {resource: requests.memory}}}
                    - {name: INIT_CPU, valueFrom: {resourceFieldRef: {containerName: init, resource: limits.cpu}}}
                    - {name: 'odd name:', value: '$$$(ACCOUNT) $() $(ACCOUNT $ $(1st.key-x'}
                    - {name: API, value: $(KUBERNETES_SERVICE_PORT)}
                    - {name: KUBERNETES_SERVICE_HOST, value: overridden}
                    - {name: TWICE, value: first}
                    - {name: TWICE, value: $(TWICE) second}
                """);
        LabPod pod = lab.podNamed("curious").awaitReady();
        Map<String, Quantity> node =
                lab.api().nodes().withName(lab.node().name()).get().getStatus().getAllocatable();

        // A shell would drop the names that it cannot use.
        assertThat(pod.sh("cat /proc/1/environ").split("\0", -1))
                .contains(
                        "ACCOUNT=default",
                        "NO_LABEL=",
                        "POD_IPS=" + pod.status().getPodIP())
                .contains("CPU="
                        + node.get("cpu").getNumericalAmount().movePointRight(3).longValue())
                .contains("MEMORY=" + node.get("memory").getNumericalAmount().longValue(), "NO_REQUEST=0", "INIT_CPU=2")
                .contains("NOTE=grün \"$(ACCOUNT)\"\n\tend", "1st.key-x=$(ACCOUNT)")
                .contains("odd name:=$default $() $(ACCOUNT $ $(1st.key-x")
                .contains("API=443", "KUBERNETES_SERVICE_HOST=overridden", "TWICE=first second")
                .noneMatch(variable -> variable.startsWith("RAW="));
        assertThat(pod.sh("cat /self/all").lines()).contains("note=\"grün \\\"$(ACCOUNT)\\\"\\n\\tend\"");
    }

    @Test
    void aSubPathExpressionMustHaveItsValuesAndStayInTheVolume(Scenario lab) {
        String mount = "volumeMounts: [{name: work, mountPath: /part, subPathExpr: $(PART)}]";
        LabPod pod = lab.pod("expanding", """
                volumes: [{name: work, emptyDir: {}}]
                containers:
                - name: main
                  env: [{name: PART, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['part']"}}}]
                  %1$s
                - {name: upward, env: [{name: PART, value: a/../..}], %1$s}
                - {name: absolute, env: [{name: PART, value: /tmp}], %1$s}
                """.formatted(mount));
        pod.awaitWaiting("main", "CreateContainerConfigError", "missing value", "PART");
        pod.awaitWaiting("upward", "CreateContainerConfigError", "..");
        pod.awaitWaiting("absolute", "CreateContainerConfigError", "/tmp");

        lab.kubectl().run("annotate", "pod", "expanding", "part=$(odd)");

        eventually(() -> assertThat(pod.container().getReady()).isTrue());
        assertThat(pod.sh("grep ' /part ' /proc/self/mountinfo")).contains("/work/$(odd) /part");
    }
}
