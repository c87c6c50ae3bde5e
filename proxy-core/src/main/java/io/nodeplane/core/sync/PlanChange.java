package io.nodeplane.core.sync;

import io.nodeplane.core.plan.ServicePlan;

/** A Service's plan as the kernel has it, and as it should be. */
public record PlanChange(ServicePlan before, ServicePlan after) {}
