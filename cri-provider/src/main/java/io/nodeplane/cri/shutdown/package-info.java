/** Holds the machine's shutdown back, through logind, until the pods have stopped gracefully. */
@NullMarked
package io.nodeplane.cri.shutdown;

import org.jspecify.annotations.NullMarked;
