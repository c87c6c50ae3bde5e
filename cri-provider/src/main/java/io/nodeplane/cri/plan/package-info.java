/** Decides what a pod needs next and what its status is. Values in, values out. */
@NullMarked
package io.nodeplane.cri.plan;

import org.jspecify.annotations.NullMarked;
