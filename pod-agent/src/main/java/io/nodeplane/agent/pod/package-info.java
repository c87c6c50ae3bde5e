/** The life cycle: which pods run here, and a worker for each that makes the runtime agree with its spec. */
@NullMarked
package io.nodeplane.agent.pod;

import org.jspecify.annotations.NullMarked;
