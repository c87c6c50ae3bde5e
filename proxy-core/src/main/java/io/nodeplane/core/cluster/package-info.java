/** The cluster as the proxy sees it: compact immutable records that hold only the fields it reads. */
@NullMarked
package io.nodeplane.core.cluster;

import org.jspecify.annotations.NullMarked;
