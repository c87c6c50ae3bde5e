/** Talks to the API server as this node: requests, watches, Events, and the ConfigMaps and Secrets of pods. */
@NullMarked
package io.nodeplane.agent.api;

import org.jspecify.annotations.NullMarked;
