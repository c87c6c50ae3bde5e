/** The two ways in which the agent runs things: a step that repeats, and a job that runs once. Both use virtual threads. */
@NullMarked
package io.nodeplane.agent.loop;

import org.jspecify.annotations.NullMarked;
