/**
 * Policy, decided once for every mode: which packets reach which endpoints, and what happens when there are none.
 *
 * <p>Every result here follows from its arguments alone: no kernel, clock, logger or metric.
 */
@NullMarked
package io.nodeplane.core.plan;

import org.jspecify.annotations.NullMarked;
