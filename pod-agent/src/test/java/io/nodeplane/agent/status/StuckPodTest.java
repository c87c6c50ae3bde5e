package io.nodeplane.agent.status;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.spec.TestPods;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StuckPodTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
    deletionTimestamp: '1970-01-01T00:08:00Z'                    | phase: Running | is still there a minute after its grace period
    deletionTimestamp: '1970-01-01T00:08:00Z', finalizers: [a/b] | phase: Failed  | is kept by the finalizers a/b
    deletionTimestamp: '1970-01-01T00:09:30Z'                    | phase: Running |
    creationTimestamp: '1970-01-01T00:00:00Z'                    | phase: Running |
    creationTimestamp: '1970-01-01T00:06:00Z'                    | phase: Pending |
    creationTimestamp: '1970-01-01T00:00:00Z'                    | phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}] | has been Pending for over five minutes: ErrImagePull
    """)
    void aPodIsStuckOnlyAfterTheUsualTime(String metadata, String status, String expected) {
        Pod pod = TestPods.parse("{metadata: {%s}, status: {%s}}".formatted(metadata, status), Pod.class);

        assertThat(StuckPod.of(pod, Instant.EPOCH.plusSeconds(600)).map(StuckPod::state))
                .isEqualTo(Optional.ofNullable(expected));
    }
}
