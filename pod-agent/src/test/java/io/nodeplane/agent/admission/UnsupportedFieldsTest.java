package io.nodeplane.agent.admission;

import static io.nodeplane.agent.spec.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.spec.NodePod;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnsupportedFieldsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            hostUsers: false                                    | spec.hostUsers: false
            resourceClaims: [{name: gpu}]                       | spec.resourceClaims
            hostnameOverride: other                             | spec.hostnameOverride
            securityContext: {supplementalGroupsPolicy: Strict} | spec.securityContext.supplementalGroupsPolicy: Strict
            securityContext: {fromTheFuture: true}              | spec.securityContext.fromTheFuture
            fromTheFuture: [x]                                  | spec.fromTheFuture
            """)
    void aFieldOfThePodIsNamed(String spec, String named) {
        assertThat(UnsupportedFields.in(pod(spec))).containsExactly(named);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            volumeDevices: [{name: v, devicePath: /dev/v}]          | volumeDevices
            restartPolicy: Never                                    | restartPolicy
            restartPolicyRules: [{action: Restart}]                 | restartPolicyRules
            lifecycle: {stopSignal: SIGUSR1}                        | lifecycle.stopSignal
            securityContext: {procMount: Unmasked}                  | securityContext.procMount: Unmasked
            volumeMounts: [{name: v, recursiveReadOnly: Enabled}]   | volumeMounts.recursiveReadOnly: Enabled
            env: [{name: A, valueFrom: {fileKeyRef: {key: a}}}]     | env.valueFrom.fileKeyRef
            resources: {limits: {hugepages-2Mi: 4Mi}}               | resources.hugepages-2Mi
            fromTheFuture: 1                                        | fromTheFuture
            """)
    void aFieldOfAContainerIsNamed(String field, String named) {
        assertThat(UnsupportedFields.in(pod("containers: [{name: a, " + field + "}]")))
                .containsExactly("spec.containers{a}." + named);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nfs: {server: s, path: /}                               | nfs
            csi: {driver: d}                                        | csi
            emptyDir: {medium: HugePages}                           | emptyDir.medium: HugePages
            projected: {sources: [{clusterTrustBundle: {path: p}}]} | projected.clusterTrustBundle
            """)
    void aVolumeIsNamedOnlyIfItIsMounted(String source, String named) {
        String spec = "{volumes: [{name: v, " + source + "}], containers: [{name: a, volumeMounts: ";

        assertThat(UnsupportedFields.in(pod(spec + "[{name: v}]}]}"))).containsExactly("spec.volumes{v}." + named);
        assertThat(UnsupportedFields.in(pod(spec + "[]}]}"))).isEmpty();
    }

    @Test
    void whatAsksForNothingNewPasses() {
        NodePod pod = pod("""
                hostUsers: true
                fromTheFuture: {}
                volumes: [{name: v, emptyDir: {medium: Memory}}]
                initContainers: [{name: sidecar, restartPolicy: Always}]
                restartPolicy: Never
                containers:
                - name: a
                  restartPolicy: Never
                  resources: {limits: {hugepages-2Mi: '0'}}
                  volumeMounts: [{name: v, recursiveReadOnly: IfPossible}]
                """);

        assertThat(UnsupportedFields.in(pod)).isEmpty();
    }

    @Test
    void anEphemeralContainerAnswersForItselfAndNotForThePod() {
        NodePod pod = pod("""
                containers: [{name: a}]
                ephemeralContainers: [{name: debug, targetContainerName: a, securityContext: {procMount: Unmasked}}]
                """);

        assertThat(UnsupportedFields.in(pod)).isEmpty();
        assertThat(UnsupportedFields.in(pod, pod.container("debug").orElseThrow()))
                .containsExactly("spec.ephemeralContainers{debug}.securityContext.procMount: Unmasked");
    }
}
