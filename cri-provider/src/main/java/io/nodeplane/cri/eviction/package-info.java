/** Keeps the node from running out of memory, disk or processes, by freeing garbage and then by evicting pods. */
@NullMarked
package io.nodeplane.cri.eviction;

import org.jspecify.annotations.NullMarked;
