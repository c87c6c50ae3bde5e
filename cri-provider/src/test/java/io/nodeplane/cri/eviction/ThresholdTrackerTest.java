package io.nodeplane.cri.eviction;

import static io.nodeplane.agent.config.EvictionSignal.IMAGE_DISK;
import static io.nodeplane.agent.config.EvictionSignal.MEMORY;
import static io.nodeplane.agent.config.EvictionSignal.NODE_DISK;
import static io.nodeplane.agent.config.EvictionSignal.NODE_INODES;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.config.EvictionSignal.Pressure;
import io.nodeplane.agent.config.Threshold;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Every signal has a capacity of 1000, and the transition period is five minutes. */
class ThresholdTrackerTest {
    private static final Threshold.Level NOTHING = new Threshold.Level(0, 0);

    private ThresholdTracker tracker;

    @Test
    void aHardThresholdActsAsSoonAsLessIsAvailable() {
        Threshold hard = hard(MEMORY, 100);
        track(hard);

        assertThat(due(0, Map.of(MEMORY, 100))).isEmpty();
        assertThat(pressures(0)).isEmpty();
        assertThat(due(10, Map.of(MEMORY, 99))).containsExactly(hard);
        assertThat(pressures(10)).containsExactly(Pressure.MEMORY);
    }

    @Test
    void aPercentageIsOfTheCapacity() {
        track(new Threshold(NODE_DISK, new Threshold.Level(0, 0.15), Optional.empty(), NOTHING));

        assertThat(due(0, Map.of(NODE_DISK, 150))).isEmpty();
        assertThat(due(10, Map.of(NODE_DISK, 149))).hasSize(1);
    }

    @Test
    void aMomentOfReliefStartsTheGracePeriodAgain() {
        track(soft(MEMORY, 100, NOTHING));

        assertThat(due(0, Map.of(MEMORY, 50))).isEmpty();
        assertThat(due(20, Map.of(MEMORY, 100))).isEmpty();
        assertThat(due(30, Map.of(MEMORY, 50))).isEmpty();
        assertThat(due(59, Map.of(MEMORY, 50))).isEmpty();
        assertThat(due(60, Map.of(MEMORY, 50))).hasSize(1);
    }

    @Test
    void theMinimumReclaimCountsOnlyOnceTheThresholdHasActed() {
        track(soft(MEMORY, 100, new Threshold.Level(200, 0)));

        assertThat(due(0, Map.of(MEMORY, 50))).isEmpty();
        assertThat(due(30, Map.of(MEMORY, 150))).isEmpty();

        assertThat(due(40, Map.of(MEMORY, 50))).isEmpty();
        assertThat(due(70, Map.of(MEMORY, 50))).hasSize(1);
        assertThat(due(80, Map.of(MEMORY, 299))).hasSize(1);
        assertThat(due(90, Map.of(MEMORY, 300))).isEmpty();
    }

    @Test
    void aHardThresholdDoesNotWaitForTheSoftOnesGrace() {
        Threshold hard = hard(MEMORY, 100);
        track(soft(MEMORY, 300, NOTHING), hard);

        assertThat(due(0, Map.of(MEMORY, 200))).isEmpty();
        assertThat(due(10, Map.of(MEMORY, 50))).containsExactly(hard);
    }

    @Test
    void memoryComesBeforeDiskAndHardBeforeSoft() {
        Threshold disk = hard(NODE_DISK, 100);
        Threshold soft = soft(MEMORY, 300, NOTHING);
        Threshold hard = hard(MEMORY, 100);
        track(disk, soft, hard);
        due(0, Map.of(MEMORY, 1, NODE_DISK, 1));

        assertThat(due(30, Map.of(MEMORY, 1, NODE_DISK, 1))).containsExactly(hard, soft, disk);
        assertThat(pressures(30)).containsExactly(Pressure.MEMORY, Pressure.DISK);
    }

    @Test
    void theTransitionPeriodRunsFromTheLastShortageOfAnyOfTheConditionsSignals() {
        track(hard(NODE_DISK, 100), hard(IMAGE_DISK, 100));
        due(0, Map.of(NODE_DISK, 1, IMAGE_DISK, 500));
        due(200, Map.of(NODE_DISK, 500, IMAGE_DISK, 1));

        assertThat(due(210, Map.of(NODE_DISK, 500, IMAGE_DISK, 500))).isEmpty();
        assertThat(pressures(499)).containsExactly(Pressure.DISK);
        assertThat(pressures(501)).isEmpty();
    }

    /** Some file systems report no inodes at all. */
    @Test
    void aSignalThatIsNotMeasuredIsNoShortage() {
        track(hard(MEMORY, 100), hard(NODE_INODES, 100));

        assertThat(tracker.update(Map.of(NODE_INODES, new ThresholdTracker.Level(0, 0)), Instant.EPOCH))
                .isEmpty();
        assertThat(pressures(0)).isEmpty();
    }

    private void track(Threshold... thresholds) {
        tracker = new ThresholdTracker(List.of(thresholds), Duration.ofMinutes(5));
    }

    private List<Threshold> due(int second, Map<EvictionSignal, Integer> available) {
        Map<EvictionSignal, ThresholdTracker.Level> levels = new HashMap<>();
        available.forEach((signal, amount) -> levels.put(signal, new ThresholdTracker.Level(amount, 1000)));
        return tracker.update(levels, Instant.ofEpochSecond(second)).stream()
                .map(ThresholdTracker.Shortage::threshold)
                .toList();
    }

    private Set<Pressure> pressures(int second) {
        return tracker.pressures(Instant.ofEpochSecond(second));
    }

    private static Threshold hard(EvictionSignal signal, long least) {
        return new Threshold(signal, new Threshold.Level(least, 0), Optional.empty(), NOTHING);
    }

    private static Threshold soft(EvictionSignal signal, long least, Threshold.Level reclaim) {
        return new Threshold(signal, new Threshold.Level(least, 0), Optional.of(Duration.ofSeconds(30)), reclaim);
    }
}
