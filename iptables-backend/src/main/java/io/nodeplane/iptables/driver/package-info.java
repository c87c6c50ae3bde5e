/**
 * Makes the kernel's tables equal to declared chains, through the iptables tools.
 *
 * <p>Callers say what should be there. The driver finds the difference, orders it so that no packet meets a gap, and
 * leaves the rules of other programs alone.
 */
@NullMarked
package io.nodeplane.iptables.driver;

import org.jspecify.annotations.NullMarked;
