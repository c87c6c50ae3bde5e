/** JMH benchmarks of the sync path, and the side-by-side run against kube-proxy. */
@NullMarked
package io.nodeplane.bench;

import org.jspecify.annotations.NullMarked;
