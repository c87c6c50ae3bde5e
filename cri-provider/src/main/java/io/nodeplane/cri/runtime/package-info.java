/** The container runtime: what the agent needs of one, and a CRI v1 client that provides it. */
@NullMarked
package io.nodeplane.cri.runtime;

import org.jspecify.annotations.NullMarked;
