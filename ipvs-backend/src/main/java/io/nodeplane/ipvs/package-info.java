/**
 * IPVS mode, and the way out of it.
 *
 * <p>{@code kernel} speaks netlink to IPVS and to the dummy link. {@code mode} translates plans into virtual servers,
 * set entries and addresses, behind a few iptables rules that no Service changes.
 */
@NullMarked
package io.nodeplane.ipvs;

import org.jspecify.annotations.NullMarked;
