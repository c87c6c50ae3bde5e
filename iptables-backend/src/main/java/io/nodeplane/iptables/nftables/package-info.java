/** Clears away what kube-proxy's nftables mode leaves behind. */
@NullMarked
package io.nodeplane.iptables.nftables;

import org.jspecify.annotations.NullMarked;
