/** How the agent runs things, on virtual threads: a step that repeats, a job that runs once, and their failures. */
@NullMarked
package io.nodeplane.agent.task;

import org.jspecify.annotations.NullMarked;
