/** The proxy's threads. */
@NullMarked
package io.nodeplane.core.task;

import org.jspecify.annotations.NullMarked;
