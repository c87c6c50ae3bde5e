/** Probes and life-cycle hooks. They run commands in containers, and open connections to them. */
@NullMarked
package io.nodeplane.agent.probe;

import org.jspecify.annotations.NullMarked;
