package io.nodeplane.core.sync;

/** What probing has found out about a Service whose rules the kernel did not accept. */
public sealed interface PlanRejection {
    /** The kernel refuses the Service's rules repeatedly. */
    record Certain(String reason) implements PlanRejection {}

    /** The Service's rules take too long to write, which may be the machine's fault. */
    record TooSlow(String reason) implements PlanRejection {}

    /** Bisecting ran out of time. At least one Service in this one's group is refused. */
    record Undecided() implements PlanRejection {}
}
