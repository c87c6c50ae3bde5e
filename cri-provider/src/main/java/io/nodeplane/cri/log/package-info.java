/** Container logs. The runtime writes them; the agent reads and rotates them. */
@NullMarked
package io.nodeplane.cri.log;

import org.jspecify.annotations.NullMarked;
