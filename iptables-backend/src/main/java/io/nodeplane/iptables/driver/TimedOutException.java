package io.nodeplane.iptables.driver;

import java.io.IOException;
import java.time.Duration;

/** A tool did not finish in time, and was killed. */
public final class TimedOutException extends IOException {
    public TimedOutException(String program, Duration deadline) {
        super(program + " did not finish in " + deadline.toSeconds() + " s and was killed");
    }
}
