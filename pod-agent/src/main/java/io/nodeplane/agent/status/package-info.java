/** The agent's share of a pod's status: why it waits or has ended, and its conditions. Values in, values out. */
@NullMarked
package io.nodeplane.agent.status;

import org.jspecify.annotations.NullMarked;
