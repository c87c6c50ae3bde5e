/**
 * A small cluster of network namespaces, with a real etcd, kube-apiserver and proxy, for tests and benchmarks.
 *
 * <p>It refuses to work outside {@code scripts/lib/seal}, so it cannot touch the machine's own network.
 */
@NullMarked
package io.nodeplane.lab;

import org.jspecify.annotations.NullMarked;
