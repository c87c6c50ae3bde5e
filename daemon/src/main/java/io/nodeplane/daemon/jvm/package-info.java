/** The process itself: its heap, its CPU time and its metrics. */
@NullMarked
package io.nodeplane.daemon.jvm;

import org.jspecify.annotations.NullMarked;
