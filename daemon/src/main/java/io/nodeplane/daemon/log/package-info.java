/** The log's two formats, which follow those of the other Kubernetes components. */
@NullMarked
package io.nodeplane.daemon.log;

import org.jspecify.annotations.NullMarked;
