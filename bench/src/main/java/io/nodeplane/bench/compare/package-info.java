/** The side-by-side run against kube-proxy and the kubelet. It sees them only through the API, packets and /proc. */
@NullMarked
package io.nodeplane.bench.compare;

import org.jspecify.annotations.NullMarked;
