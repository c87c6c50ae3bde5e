/**
 * Everything that touches iptables.
 *
 * <p>{@code rule} holds rules as values, {@code driver} writes them through {@code iptables-restore}, and {@code mode}
 * translates plans into them.
 */
@NullMarked
package io.nodeplane.iptables;

import org.jspecify.annotations.NullMarked;
