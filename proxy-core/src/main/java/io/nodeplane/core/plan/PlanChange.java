package io.nodeplane.core.plan;

/** A Service's plan as the kernel has it, and as it should be. */
public record PlanChange(ServicePlan before, ServicePlan after) {}
