/** Registers metrics in the form that Kubernetes' components have. */
@NullMarked
package io.nodeplane.kube.metric;

import org.jspecify.annotations.NullMarked;
