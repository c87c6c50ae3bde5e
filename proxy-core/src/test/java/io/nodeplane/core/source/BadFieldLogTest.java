package io.nodeplane.core.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ObjectName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BadFieldLogTest {
    private static final ObjectName WEB = new ObjectName("n", "web");

    private final List<String> lines = new ArrayList<>();
    private long now;
    private final BadFieldLog badFields = new BadFieldLog(lines::add, () -> now);

    @Test
    void anObjectGetsOneLineHoweverOftenItIsUpdated() {
        for (int update = 0; update < 100; update++) {
            badFields.report("Service", WEB, List.of("a: bad", "b: bad", "c: bad"));
        }

        assertThat(lines).containsExactly("Service n/web: ignoring a: bad (and 2 more)");
    }

    @Test
    void manyBadObjectsSilenceTheLogOnlyForAWhile() {
        for (int number = 0; number < 5000; number++) {
            badFields.report("Service", new ObjectName("n", "bad-" + number), List.of("a: bad"));
        }
        assertThat(lines).hasSize(BadFieldLog.MOST_OBJECTS).last().asString().endsWith("not logged for now");

        now += Duration.ofMinutes(11).toNanos();
        badFields.report("Service", WEB, List.of("a: bad"));

        assertThat(lines).last().isEqualTo("Service n/web: ignoring a: bad");
    }
}
