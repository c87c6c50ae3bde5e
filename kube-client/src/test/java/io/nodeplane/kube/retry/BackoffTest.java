package io.nodeplane.kube.retry;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BackoffTest {

    @Test
    void aPauseDoublesUpToItsLongestAndStaysThere() {
        Backoff backoff = new Backoff(Duration.ofMillis(250), Duration.ofSeconds(3));

        assertThat(List.of(0, 1, 2, 3, 4, 5, 65, Integer.MAX_VALUE))
                .map(failures -> backoff.after(failures).toMillis())
                .containsExactly(0L, 250L, 500L, 1000L, 2000L, 3000L, 3000L, 3000L);
    }

    @Test
    void jitterSpreadsRetriesOverOneToTwoTimesTheDelay() {
        Backoff backoff = new Backoff(Duration.ofSeconds(1), Duration.ofSeconds(30));

        assertThat(Stream.generate(() -> backoff.jitteredAfter(10).toSeconds()).limit(1000))
                .allMatch(seconds -> seconds >= 30 && seconds < 60)
                .anyMatch(seconds -> seconds < 35)
                .anyMatch(seconds -> seconds > 55);
    }
}
