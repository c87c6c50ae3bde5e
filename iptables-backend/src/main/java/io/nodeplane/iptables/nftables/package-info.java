/** What we ask of nftables directly, because the iptables tools cannot do it: reading others' rules, and deleting by handle. */
@NullMarked
package io.nodeplane.iptables.nftables;

import org.jspecify.annotations.NullMarked;
