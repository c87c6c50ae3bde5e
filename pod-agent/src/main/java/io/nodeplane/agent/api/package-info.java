/** What the agent asks of the API server beyond single requests: Events, and the ConfigMaps and Secrets of pods. */
@NullMarked
package io.nodeplane.agent.api;

import org.jspecify.annotations.NullMarked;
