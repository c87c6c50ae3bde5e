/**
 * Nodes that run real pods: throwaway machines with containerd and an agent, and the controllers that give them work.
 *
 * <p>It needs {@code scripts/lib/with-cgroups} around the seal, so that every container stays below one cgroup.
 */
@NullMarked
package io.nodeplane.lab.node;

import org.jspecify.annotations.NullMarked;
