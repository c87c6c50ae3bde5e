/** Probes and life-cycle hooks. They run commands in containers, and open connections to them. */
@NullMarked
package io.nodeplane.cri.probe;

import org.jspecify.annotations.NullMarked;
