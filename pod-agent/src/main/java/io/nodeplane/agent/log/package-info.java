/** Container logs. The runtime writes them; the agent reads and rotates them. */
@NullMarked
package io.nodeplane.agent.log;

import org.jspecify.annotations.NullMarked;
