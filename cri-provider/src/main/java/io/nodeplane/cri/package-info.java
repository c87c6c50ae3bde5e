/**
 * The default pod provider, which runs pods on a CRI runtime as the kubelet does.
 *
 * <p>In {@code worker} each pod gets a worker, which asks {@code plan} what to do next and does it through {@code
 * image}, {@code volume}, {@code container}, {@code cgroup}, {@code probe} and {@code runtime}. {@code eviction} and
 * {@code stats} read the workers' reports. This package only wires them together.
 *
 * <p>The runtime is its only store: after a restart it rebuilds its state from the labels and annotations of what runs.
 */
@NullMarked
package io.nodeplane.cri;

import org.jspecify.annotations.NullMarked;
