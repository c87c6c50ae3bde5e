package io.nodeplane.nftables.mode;

/**
 * The frontends that share a value which a rule must have as a constant. A group has a set and some rules for as long as
 * it has members. The values are rounded, which bounds the number of groups.
 */
sealed interface Group {
    /** The frontends whose slot is drawn in one way, from {@code modulus} numbers. */
    record Pool(Balancer balancer, Scheduler scheduler, int modulus) implements Group {}

    /** The frontends that remember a client for this long. */
    record Timeout(Balancer balancer, int seconds) implements Group {
        public Timeout {
            int step = seconds <= 120 ? 1 : seconds <= 3600 ? 60 : 600;
            seconds = Math.ceilDiv(seconds, step) * step;
        }
    }

    /** The source ranges of one length. A set of intervals could hold all, but each change would copy it. */
    record Prefix(int length) implements Group {}
}
