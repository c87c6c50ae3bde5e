/** What the node and its pods use. It is measured only when a client or the eviction manager asks. */
@NullMarked
package io.nodeplane.cri.stats;

import org.jspecify.annotations.NullMarked;
