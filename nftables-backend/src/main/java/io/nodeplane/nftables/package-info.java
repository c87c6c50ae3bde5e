/**
 * nftables mode: a few chains, and every Service as elements of their sets and maps.
 *
 * <p>It speaks netlink, starts no process, and knows no iptables. {@code rule} is the language, {@code kernel} reads and
 * writes it, and {@code mode} says what the table holds.
 */
@NullMarked
package io.nodeplane.nftables;

import org.jspecify.annotations.NullMarked;
