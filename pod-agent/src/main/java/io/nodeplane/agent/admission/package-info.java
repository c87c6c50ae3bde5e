/** Whether a pod may run on this node, and if not, why. Everything here is a pure function of its arguments. */
@NullMarked
package io.nodeplane.agent.admission;

import org.jspecify.annotations.NullMarked;
