/** Gives containers devices, CPUs and memory of their own, aligned to NUMA nodes. The allocators have packages of their own. */
@NullMarked
package io.nodeplane.cri.allocation;

import org.jspecify.annotations.NullMarked;
