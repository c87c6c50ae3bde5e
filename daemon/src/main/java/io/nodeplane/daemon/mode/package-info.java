/** Each mode as the daemon sees it. A new one needs a class here, and a line in {@link io.nodeplane.daemon.mode.ProxyMode#of}. */
@NullMarked
package io.nodeplane.daemon.mode;

import org.jspecify.annotations.NullMarked;
