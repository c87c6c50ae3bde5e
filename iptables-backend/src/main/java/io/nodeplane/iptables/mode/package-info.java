/** iptables mode: plans become DNAT chains, found through shallow dispatch trees. */
@NullMarked
package io.nodeplane.iptables.mode;

import org.jspecify.annotations.NullMarked;
