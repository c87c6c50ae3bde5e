/** The agent's two ports: health in plain HTTP, and the kubelet's API over TLS. */
@NullMarked
package io.nodeplane.agent.server;

import org.jspecify.annotations.NullMarked;
