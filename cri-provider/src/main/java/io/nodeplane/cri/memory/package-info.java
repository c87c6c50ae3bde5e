/** The Static memory policy: a Guaranteed container's memory and huge pages come from as few NUMA nodes as can hold them. */
@NullMarked
package io.nodeplane.cri.memory;

import org.jspecify.annotations.NullMarked;
