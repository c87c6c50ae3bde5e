/** The container runtime: what the agent needs of one, a CRI v1 client that provides it, and the gRPC beneath that. */
@NullMarked
package io.nodeplane.agent.cri;

import org.jspecify.annotations.NullMarked;
