package io.nodeplane.core.time;

import java.time.Duration;
import java.util.function.LongSupplier;

/** A moment on the monotonic clock. A new deadline is due at once. */
public final class Deadline {
    private final LongSupplier nanoTime;
    private long due;

    public Deadline(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        this.due = nanoTime.getAsLong();
    }

    public void setAfter(Duration delay) {
        due = nanoTime.getAsLong() + delay.toNanos();
    }

    public void setToNextMultipleOf(Duration period) {
        long now = nanoTime.getAsLong();
        due = now - Math.floorMod(now, period.toNanos()) + period.toNanos();
    }

    /** Moves the deadline to at least {@code delay} from now. */
    public void postponeTo(Duration delay) {
        if (remaining().compareTo(delay) < 0) {
            setAfter(delay);
        }
    }

    public Duration remaining() {
        return Duration.ofNanos(Math.max(0, due - nanoTime.getAsLong()));
    }

    public boolean isDue() {
        return due - nanoTime.getAsLong() <= 0;
    }

    /** If the deadline is due, moves it one period ahead and returns true. */
    public boolean renewIfDue(Duration period) {
        boolean wasDue = isDue();
        if (wasDue) {
            setAfter(period);
        }
        return wasDue;
    }
}
