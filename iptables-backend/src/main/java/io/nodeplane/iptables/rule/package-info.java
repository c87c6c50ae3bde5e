/**
 * Rules and chains as values.
 *
 * <p>Each prints exactly as {@code iptables-save} would print it, so the kernel's state is compared as plain text.
 */
@NullMarked
package io.nodeplane.iptables.rule;

import org.jspecify.annotations.NullMarked;
