/**
 * Policy, decided once for every mode: which packets reach which endpoints, and what happens when there are none.
 *
 * <p>Everything here is a pure function of its arguments: no kernel, clock, logger or metric.
 */
@NullMarked
package io.nodeplane.core.plan;

import org.jspecify.annotations.NullMarked;
