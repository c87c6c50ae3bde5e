package io.nodeplane.cri.eviction;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.config.Threshold;
import io.nodeplane.agent.spec.TestPods;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

class EvictionTest {
    private static final Instant START = Instant.EPOCH;

    @Test
    void aSoftThresholdRaisesItsConditionAtOnceAndActsAfterItsGraceUntilEnoughIsReclaimed() {
        Threshold soft = new Threshold(
                EvictionSignal.MEMORY,
                new Threshold.Level(100, 0),
                Optional.of(Duration.ofSeconds(30)),
                new Threshold.Level(0, 0.05));
        ThresholdTracker shortages = new ThresholdTracker(List.of(soft), Duration.ofSeconds(60));
        BiFunction<Integer, Integer, Integer> due = (second, available) -> shortages
                .update(
                        Map.of(EvictionSignal.MEMORY, new ThresholdTracker.Level(available, 1000)),
                        START.plusSeconds(second))
                .size();

        assertThat(due.apply(0, 99)).isZero();
        assertThat(shortages.pressures(START)).containsExactly(EvictionSignal.Pressure.MEMORY);
        assertThat(due.apply(30, 99)).isOne();
        assertThat(due.apply(40, 149)).isOne();
        assertThat(due.apply(50, 150)).isZero();
        assertThat(shortages.pressures(START.plusSeconds(100))).isNotEmpty();
        assertThat(shortages.pressures(START.plusSeconds(101))).isEmpty();
    }

    @Test
    void podsOverTheirRequestGoFirstThenByPriorityThenByExcess() {
        List<EvictionRanking.Candidate> left = new ArrayList<>(List.of(
                candidate("within", 0, 1000, 900),
                candidate("important", 10, 0, 500),
                candidate("little-over", 0, 700, 800),
                candidate("far-over", 0, 0, 300),
                candidate("critical", 2_000_000_000, 0, 9000)));
        List<String> order = new ArrayList<>();

        for (var next = EvictionRanking.first(left, EvictionSignal.MEMORY);
                next.isPresent();
                next = EvictionRanking.first(left, EvictionSignal.MEMORY)) {
            left.remove(next.get());
            order.add(next.get().pod().containers().getFirst().name());
        }

        assertThat(order).containsExactly("far-over", "little-over", "important", "within");
    }

    private static EvictionRanking.Candidate candidate(String name, int priority, long request, long usage) {
        return new EvictionRanking.Candidate(
                TestPods.pod("{priority: %d, containers: [{name: %s, resources: {requests: {memory: %d}}}]}"
                        .formatted(priority, name, request)),
                usage);
    }
}
