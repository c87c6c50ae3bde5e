/** Decides what a pod needs next, whether it may run here, and what its status is. Values in, values out. */
@NullMarked
package io.nodeplane.agent.plan;

import org.jspecify.annotations.NullMarked;
