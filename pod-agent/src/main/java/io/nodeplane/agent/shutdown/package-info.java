/** Holds the machine's shutdown back, through logind, until the pods have stopped gracefully. */
@NullMarked
package io.nodeplane.agent.shutdown;

import org.jspecify.annotations.NullMarked;
