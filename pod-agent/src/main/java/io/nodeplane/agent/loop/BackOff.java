package io.nodeplane.agent.loop;

import java.time.Duration;

/** A pause that doubles with each failure in a row. */
public record BackOff(Duration first, Duration longest) {

    /** The kubelet's, for a container that keeps crashing and for an image that cannot be pulled. */
    public static final BackOff OF_CONTAINERS = new BackOff(Duration.ofSeconds(10), Duration.ofMinutes(5));

    /** Takes a millisecond past any pause of ours, and is far from an overflow. */
    private static final int MOST_DOUBLINGS = 30;

    /** None after none. */
    public Duration after(int failures) {
        return failures <= 0
                ? Duration.ZERO
                : Times.min(first.multipliedBy(1L << Math.min(failures - 1, MOST_DOUBLINGS)), longest);
    }
}
