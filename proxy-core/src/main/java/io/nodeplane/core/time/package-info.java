/** Deadlines on the monotonic clock. */
@NullMarked
package io.nodeplane.core.time;

import org.jspecify.annotations.NullMarked;
