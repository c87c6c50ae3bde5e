package io.nodeplane.nftables.rule;

import java.util.Locale;

/**
 * Where packets enter a base chain, whose policy is to accept.
 *
 * @param type {@code filter} or {@code nat}. A nat chain sees only a connection's first packet.
 */
public record NetfilterHook(String type, Point point, int priority) {
    public enum Point {
        PREROUTING(0),
        INPUT(1),
        FORWARD(2),
        OUTPUT(3),
        POSTROUTING(4);

        private final int number;

        Point(int number) {
            this.number = number;
        }

        public int number() {
            return number;
        }
    }

    @Override
    public String toString() {
        return "type " + type + " hook " + point.name().toLowerCase(Locale.ROOT) + " priority " + priority
                + "; policy accept;";
    }
}
