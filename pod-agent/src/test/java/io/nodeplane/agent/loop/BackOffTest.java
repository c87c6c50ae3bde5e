package io.nodeplane.agent.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class BackOffTest {

    @Test
    void aPauseDoublesUpToItsLongestAndStaysThere() {
        BackOff backOff = new BackOff(Duration.ofMillis(250), Duration.ofSeconds(3));

        assertThat(List.of(0, 1, 2, 3, 4, 5, 65, Integer.MAX_VALUE))
                .map(failures -> backOff.after(failures).toMillis())
                .containsExactly(0L, 250L, 500L, 1000L, 2000L, 3000L, 3000L, 3000L);
    }
}
