/** Writes Kubernetes Events. They are advice, so writing them never blocks, and too many are dropped. */
@NullMarked
package io.nodeplane.kube.event;

import org.jspecify.annotations.NullMarked;
