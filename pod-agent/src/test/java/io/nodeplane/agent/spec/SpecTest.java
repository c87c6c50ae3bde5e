package io.nodeplane.agent.spec;

import static io.nodeplane.agent.spec.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.fabric8.kubernetes.api.model.ObjectFieldSelector;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.admission.Sysctls;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SpecTest {
    @Test
    void aPodNeedsItsLargestInitStepOrAllThatLastsWhicheverIsMore() {
        NodePod pod = pod("""
                overhead: {cpu: 10m}
                initContainers:
                - {name: side, restartPolicy: Always, resources: {requests: {cpu: 100m, memory: 10Mi}}}
                - {name: init, resources: {requests: {cpu: 500m, memory: 10Mi}}}
                containers: [{name: main, resources: {requests: {cpu: 200m, memory: 50Mi}, limits: {cpu: 1}}}]
                """);

        assertThat(Resources.of(pod).requests().byResource())
                .containsOnly(entry("cpu", 610L), entry("memory", 60L << 20));
        assertThat(Resources.of(pod).limits().get("cpu"))
                .as("one container has none")
                .isZero();
        assertThat(Qos.of(pod)).isEqualTo(Qos.BURSTABLE);
    }

    @Test
    void aPodsOwnResourcesStandInForItsContainers() {
        NodePod pod = pod(
                "{resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}, containers: [{name: main}]}");

        assertThat(Qos.of(pod)).isEqualTo(Qos.GUARANTEED);
        assertThat(Resources.of(pod, pod.containers().getFirst()).limits().get("memory"))
                .isEqualTo(1L << 30);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            $(A)-$(B)  | 1-$(A)
            $$(A)      | $(A)
            $$$(A)     | $1
            $(MISSING) | $(MISSING)
            $(A        | $(A
            $ \\ $A    | $ \\ $A
            """)
    void referencesAreExpandedOnce(String text, String expected) {
        assertThat(Expansion.expand(text, Map.of("A", "1", "B", "$(A)"))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            nginx,                   docker.io/library/nginx:latest
            team/app:1.2,            docker.io/team/app:1.2
            localhost/app,           localhost/app:latest
            lab.test:5000/a/b__c-d,  lab.test:5000/a/b__c-d:latest
            Capitals,
            a b,
            app:,
            """)
    void imageNamesAreCompletedOrRefused(String written, String complete) {
        assertThat(ImageName.parse(written).map(ImageName::toString)).isEqualTo(Optional.ofNullable(complete));
    }

    @Test
    void whatCannotBeGivenIsNamed() {
        NodePod pod = pod("""
                hostUsers: false
                volumes:
                - {name: a, iscsi: {lun: 0}}
                - {name: b, projected: {sources: [{clusterTrustBundle: {path: p}}]}}
                - {name: c, emptyDir: {}}
                - {name: unused, iscsi: {lun: 0}}
                containers:
                - name: main
                  restartPolicy: Always
                  securityContext: {fromTheFuture: true}
                  volumeMounts: [{name: a}, {name: b}, {name: c}]
                """);

        assertThat(UnsupportedFields.in(pod, RuntimeFeatures.NONE))
                .containsExactly(
                        "spec.hostUsers: false with this container runtime",
                        "spec.volumes{a}.iscsi",
                        "spec.volumes{b}.projected.clusterTrustBundle",
                        "spec.containers{main}.securityContext.fromTheFuture");
    }

    @Test
    void noListLetsAPodReachTheNodesOwnSysctls() {
        List<String> all = List.of("*");

        assertThat(Sysctls.objection(pod("securityContext: {sysctls: [{name: net/core/somaxconn, value: 1}]}"), all))
                .isEmpty();
        assertThat(Sysctls.objection(pod("securityContext: {sysctls: [{name: kernel.panic, value: 1}]}"), all))
                .isPresent();
        assertThat(Sysctls.objection(
                        pod(
                                "{hostNetwork: true, securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: 1}]}}"),
                        all))
                .isPresent();
    }

    @Test
    void anAnnotationCannotAddALineToItsFile() throws IOException {
        NodePod pod = pod("containers: [{name: main}]");
        pod.metadata().setAnnotations(Map.of("b", "x\"\nc=\"y", "a", "\u00e9\u0001"));

        assertThat(new DownwardApi(pod, List.of(), List.of(), ResourceList.NONE)
                        .field(new ObjectFieldSelector("v1", "metadata.annotations")))
                .isEqualTo("a=\"\u00e9\\x01\"\nb=\"x\\\"\\nc=\\\"y\"");
    }
}
