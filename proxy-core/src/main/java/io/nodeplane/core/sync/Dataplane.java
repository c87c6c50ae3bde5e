package io.nodeplane.core.sync;

/** One mode's hold on one family's kernel state: the part that writes it, and the three that read it back. */
public record Dataplane(Backend backend, DriftDetector drift, PlanValidator validator, RuleInspector inspector) {}
