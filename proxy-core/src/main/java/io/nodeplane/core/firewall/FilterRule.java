package io.nodeplane.core.firewall;

import java.util.Optional;
import java.util.function.Function;

/**
 * One rule of another program's.
 *
 * @param name how an operator can find it
 * @param target the chain, for a jump or a goto
 */
public record FilterRule(String name, Function<Packet, Applies> test, Verdict verdict, String target) {
    /** Whether a rule applies. They are in the order of how sure it is. */
    public enum Applies {
        NO,
        MAYBE,
        YES;

        public static Applies of(Optional<Boolean> known) {
            return known.map(holds -> holds ? YES : NO).orElse(MAYBE);
        }

        public Applies and(Applies other) {
            return compareTo(other) <= 0 ? this : other;
        }
    }

    public enum Verdict {
        CONTINUE,
        ACCEPT,
        DROP,
        REJECT,
        RETURN,
        JUMP,
        GOTO,
        /** A map or a queue decides. */
        UNKNOWN
    }
}
