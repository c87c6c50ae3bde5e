package io.nodeplane.core.sync;

/** One mode's access to one family's kernel state: the backend that writes it, and the three parts that check it. */
public record Dataplane(Backend backend, DriftDetector drift, PlanValidator validator, RuleInspector inspector) {}
