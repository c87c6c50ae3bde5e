package io.nodeplane.core.time;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** A delay that doubles up to a limit. Not thread-safe. */
public final class Backoff {
    private final Duration first;
    private final Duration longest;
    private Duration delay;

    public Backoff(Duration first, Duration longest) {
        this.first = first;
        this.longest = longest;
        this.delay = first;
    }

    public Duration delay() {
        return delay;
    }

    /** Returns the delay, and doubles it for the next time. */
    public Duration next() {
        Duration current = delay;
        delay = Collections.min(List.of(delay.multipliedBy(2), longest));
        return current;
    }

    public void reset() {
        delay = first;
    }
}
