package io.nodeplane.agent.status;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.TestPods;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class StatusCompletionTest {
    private static final NodePod POD = TestPods.pod("containers: [{name: a, image: x}, {name: b, image: y}]");
    private static final String RUNNING = "{name: %s, ready: true, state: {running: {}}}";

    @Test
    void aPodIsReadyOnceEveryContainerIsReportedReady() {
        PodStatus half = complete(
                new PodStatus(),
                false,
                "{phase: Running, podIP: 10.0.0.2, containerStatuses: [%s]}".formatted(RUNNING.formatted("a")));
        PodStatus whole = complete(
                half,
                false,
                "{phase: Running, podIP: 10.0.0.2, containerStatuses: [%s, %s]}"
                        .formatted(RUNNING.formatted("b"), RUNNING.formatted("a")));

        assertThat(ready(half)).isEqualTo("False");
        assertThat(half.getContainerStatuses().getLast().getState().getWaiting().getReason())
                .isEqualTo("ContainerCreating");
        assertThat(ready(whole)).isEqualTo("True");
        assertThat(whole.getContainerStatuses())
                .extracting(ContainerStatus::getImage)
                .containsExactly("x", "y");
        assertThat(whole.getHostIP()).isEqualTo("192.0.2.1");
    }

    @Test
    void aPodThatTheProviderNoLongerHasFailsAndStaysFailed() {
        String running = "{phase: Running, containerStatuses: [%s]}".formatted(RUNNING.formatted("a"));

        PodStatus over = complete(new PodStatus(), true, running);

        assertThat(over.getPhase()).isEqualTo("Failed");
        assertThat(over.getContainerStatuses())
                .extracting(status -> status.getState().getTerminated().getReason())
                .containsExactly("ContainerStatusUnknown", "ContainerStatusUnknown");
        assertThat(complete(over, false, running)).isEqualTo(over);
    }

    private static PodStatus complete(PodStatus last, boolean over, String reported) {
        return new StatusCompletion(POD, last, List.of("192.0.2.1"), List.of(), Optional.empty(), over, Instant.EPOCH)
                .of(Optional.of(TestPods.parse(reported, PodStatus.class)));
    }

    private static String ready(PodStatus status) {
        return status.getConditions().stream()
                .filter(condition -> condition.getType().equals("Ready"))
                .findFirst()
                .orElseThrow()
                .getStatus();
    }
}
