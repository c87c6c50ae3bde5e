/**
 * The pod agent, a light kubelet. It knows nothing of the proxy.
 *
 * <p>The runtime is its only store: a restarted agent rebuilds its state from the labels and annotations of what runs.
 */
@NullMarked
package io.nodeplane.agent;

import org.jspecify.annotations.NullMarked;
