/**
 * Netlink sockets, message framing, attributes and batching.
 *
 * <p>This package knows no netlink family. It makes the only system calls in the proxy, all through {@code LibC}.
 */
@NullMarked
package io.nodeplane.netlink;

import org.jspecify.annotations.NullMarked;
