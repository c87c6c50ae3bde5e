/** The life cycle: a worker for each pod, which makes the runtime agree with its spec. */
@NullMarked
package io.nodeplane.cri.worker;

import org.jspecify.annotations.NullMarked;
