/**
 * The part of the nftables language that we use. Each piece knows its text and its bytecode.
 *
 * <p>The kernel would take more than {@code nft} can print, but hosts save and restore their firewall with it. So all
 * that stands here lists and loads again with nft 1.0.6.
 */
@NullMarked
package io.nodeplane.nftables.rule;

import org.jspecify.annotations.NullMarked;
