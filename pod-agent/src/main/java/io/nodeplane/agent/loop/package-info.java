/**
 * How the agent runs things, on virtual threads: a step that repeats, and a job that runs once. With them come their
 * pauses, the wording of their failures and their metrics. Nothing here knows Kubernetes' objects.
 */
@NullMarked
package io.nodeplane.agent.loop;

import org.jspecify.annotations.NullMarked;
