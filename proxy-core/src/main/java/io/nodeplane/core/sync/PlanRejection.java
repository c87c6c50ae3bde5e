package io.nodeplane.core.sync;

/** What a trial has found out about a Service whose rules it could not get the kernel to take. */
public sealed interface PlanRejection {
    /** Its rules are refused, time and again. */
    record Certain(String reason) implements PlanRejection {}

    /** Its rules take too long to write, which may be the machine's fault. */
    record TooSlow(String reason) implements PlanRejection {}

    /** Time ran out with the Service among others, of which at least one is refused. */
    record Undecided() implements PlanRejection {}
}
