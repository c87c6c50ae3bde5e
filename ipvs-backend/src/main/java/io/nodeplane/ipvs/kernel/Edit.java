package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;

/** One change to the IPVS table. */
public sealed interface Edit {
    record Add(Claim server, Scheduling scheduling) implements Edit {}

    /** In place, which keeps the server's connections. */
    record Reschedule(Claim server, Scheduling scheduling) implements Edit {}

    record Delete(Claim server) implements Edit {}

    record AddReal(Claim server, IpPort real, int weight) implements Edit {}

    record Reweigh(Claim server, IpPort real, int weight) implements Edit {}

    record DeleteReal(Claim server, IpPort real) implements Edit {}
}
