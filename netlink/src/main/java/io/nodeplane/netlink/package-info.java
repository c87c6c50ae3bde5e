/**
 * Netlink sockets, message framing, attributes and batching.
 *
 * <p>This package knows no netlink family. It makes all of the proxy's socket calls, through {@code LibC}.
 */
@NullMarked
package io.nodeplane.netlink;

import org.jspecify.annotations.NullMarked;
