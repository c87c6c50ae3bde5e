/** Talks to the API server as this node. Nothing here knows what a pod is for. */
@NullMarked
package io.nodeplane.agent.api;

import org.jspecify.annotations.NullMarked;
