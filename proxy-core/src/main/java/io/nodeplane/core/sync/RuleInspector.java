package io.nodeplane.core.sync;

import java.io.IOException;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.plan.NodePolicy;

/** Reads what the kernel holds for one Service, for {@code explain}. Any thread may call it, and no write waits for it. */
@FunctionalInterface
public interface RuleInspector {
    Comparison compare(NodePolicy policy, ServicePlan plan) throws IOException;
}
