/** Reads, writes and watches the proxy's table over netlink. It knows no Service. */
@NullMarked
package io.nodeplane.nftables.kernel;

import org.jspecify.annotations.NullMarked;
