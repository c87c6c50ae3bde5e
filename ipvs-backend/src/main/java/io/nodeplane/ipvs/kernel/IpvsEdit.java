package io.nodeplane.ipvs.kernel;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;

/** One change to the IPVS table. */
public sealed interface IpvsEdit {
    record Add(Claim server, Scheduling scheduling) implements IpvsEdit {}

    /** Changes the scheduling in place, which keeps the virtual server's connections. */
    record Reschedule(Claim server, Scheduling scheduling) implements IpvsEdit {}

    record Delete(Claim server) implements IpvsEdit {}

    record AddReal(Claim server, IpPort real, int weight) implements IpvsEdit {}

    record Reweigh(Claim server, IpPort real, int weight) implements IpvsEdit {}

    record DeleteReal(Claim server, IpPort real) implements IpvsEdit {}
}
