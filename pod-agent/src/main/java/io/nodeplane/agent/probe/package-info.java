/** Probes and life-cycle hooks: the things that the agent does to a running container. */
@NullMarked
package io.nodeplane.agent.probe;

import org.jspecify.annotations.NullMarked;
