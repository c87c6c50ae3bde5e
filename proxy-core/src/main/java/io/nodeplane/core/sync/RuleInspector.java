package io.nodeplane.core.sync;

import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;

/** Reads what the kernel holds for one Service, for {@code explain}. Any thread may call it, and no write waits for it. */
@FunctionalInterface
public interface RuleInspector {
    Comparison compare(NodePolicy policy, ServicePlan plan) throws IOException;
}
