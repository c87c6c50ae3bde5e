/**
 * The kernel's connection tracker: its table over netlink, the cleaner of stale UDP flows, and its sysctls.
 *
 * <p>This package knows addresses and ports, but nothing of Services.
 */
@NullMarked
package io.nodeplane.conntrack;

import org.jspecify.annotations.NullMarked;
