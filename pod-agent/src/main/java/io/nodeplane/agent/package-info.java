/**
 * The pod agent, a light kubelet. It knows nothing of the proxy.
 *
 * <p>Pods come from {@code source}. In {@code pod} each gets a worker, which asks {@code plan} what to do next and
 * does it through {@code image}, {@code volume}, {@code container}, {@code cgroup}, {@code probe} and {@code cri}.
 * {@code eviction}, {@code stats} and {@code server} read the workers' reports. This package only wires them together.
 *
 * <p>The runtime is its only store: a restarted agent rebuilds its state from the labels and annotations of what runs.
 */
@NullMarked
package io.nodeplane.agent;

import org.jspecify.annotations.NullMarked;
