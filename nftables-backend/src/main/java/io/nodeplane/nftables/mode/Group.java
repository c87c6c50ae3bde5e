package io.nodeplane.nftables.mode;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/**
 * The frontends that share a value which a rule must have as a constant. A group has a set and some rules for as long as
 * it has members. The values are rounded, so that the number of groups does not follow the number of Services.
 */
sealed interface Group {
    /** The frontends whose slot is drawn in one way, from {@code modulus} numbers. */
    record Pool(Balancer balancer, Scheduler scheduler, int modulus) implements Group {}

    /** The frontends that remember a client for this long. */
    record Timeout(Balancer balancer, int seconds) implements Group {
        private static final MathContext THREE_DIGITS = new MathContext(3, RoundingMode.UP);

        public Timeout {
            seconds = BigDecimal.valueOf(seconds).round(THREE_DIGITS).intValue();
        }
    }

    /** The source ranges of one length. A set of intervals could hold all, but each change would copy it. */
    record Prefix(int length) implements Group {}
}
