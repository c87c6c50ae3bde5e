package io.nodeplane.agent.node;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.agent.task.Job;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class VolumesInUseTest {
    private final VolumesInUse inUse =
            new VolumesInUse(() -> TestPods.parse("status: {volumesAttached: [{name: a}]}", Node.class), () -> {});

    @Test
    void namesOfAnEarlierProcessStayUntilItIsKnownThatNothingBacksThem() {
        List<String> old = List.of("found", "other-plugin", "stale");
        inUse.keep("found");
        inUse.keep("never-listed");
        assertThat(inUse.toWrite(old)).isEqualTo(old);

        inUse.dropOthers(name -> !name.equals("other-plugin"));

        assertThat(inUse.toWrite(old)).containsExactly("found", "other-plugin");
    }

    @Test
    void aVolumeIsNotUsedWhileAWriteThatRemovesItIsUnderWay() throws Exception {
        inUse.dropOthers(_ -> true);
        inUse.wasWritten(List.of("a"));
        List<String> underWay = inUse.toWrite(List.of("a"));

        assertThat(Job.within(Duration.ofMillis(100), () -> inUse.awaitAttached("a")))
                .isFalse();
        inUse.wasWritten(underWay);
        inUse.wasWritten(inUse.toWrite(underWay));

        assertThat(Job.within(Duration.ofMinutes(1), () -> inUse.awaitAttached("a")))
                .isTrue();
    }
}
