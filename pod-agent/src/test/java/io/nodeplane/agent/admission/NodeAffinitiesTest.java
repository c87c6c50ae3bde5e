package io.nodeplane.agent.admission;

import static io.nodeplane.agent.spec.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.TestPods;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeAffinitiesTest {
    private static final ObjectMeta NODE =
            TestPods.parse("{name: node-a, labels: {disk: ssd, cores: '8'}}", ObjectMeta.class);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            disk  | In           | [hdd, ssd] | true
            disk  | In           | [hdd]      | false
            zone  | In           | [a]        | false
            disk  | NotIn        | [ssd]      | false
            zone  | NotIn        | [a]        | true
            disk  | Exists       | []         | true
            zone  | Exists       | []         | false
            disk  | DoesNotExist | []         | false
            zone  | DoesNotExist | []         | true
            cores | Gt           | ["7"]      | true
            cores | Gt           | ["8"]      | false
            cores | Lt           | ["10"]     | true
            cores | Lt           | ["8"]      | false
            disk  | Lt           | ["8"]      | false
            zone  | Lt           | ["8"]      | false
            disk  | Like         | [ssd]      | false
            """)
    void anExpressionIsHeldAgainstTheNodesLabels(String key, String operator, String values, boolean matches) {
        assertThat(matches(
                        "[{matchExpressions: [{key: %s, operator: %s, values: %s}]}]".formatted(key, operator, values)))
                .isEqualTo(matches);
    }

    @Test
    void oneTermSufficesButAllOfItMustHold() {
        String disk = "matchExpressions: [{key: disk, operator: Exists}]";
        String here = "matchFields: [{key: metadata.name, operator: In, values: [node-a]}]";
        String elsewhere = here.replace("node-a", "node-b");

        assertThat(matches("[{" + disk + ", " + here + "}]")).isTrue();
        assertThat(matches("[{" + disk + ", " + elsewhere + "}]")).isFalse();
        assertThat(matches("[{" + elsewhere + "}, {" + disk + "}]")).isTrue();
    }

    @Test
    void anEmptyTermMatchesNoNode() {
        assertThat(matches("[{}]")).isFalse();
        assertThat(matches("[]")).isFalse();
    }

    @Test
    void aPreferenceBindsNothing() {
        NodePod pod = pod("""
                affinity:
                  nodeAffinity:
                    preferredDuringSchedulingIgnoredDuringExecution:
                    - {weight: 1, preference: {matchExpressions: [{key: zone, operator: Exists}]}}
                """);

        assertThat(NodeAffinities.match(pod.spec(), NODE)).isTrue();
    }

    private static boolean matches(String terms) {
        NodePod pod = pod("""
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: %s}
                """.formatted(terms));
        return NodeAffinities.match(pod.spec(), NODE);
    }
}
