/** Amounts of CPU, memory and other resources, and what a pod or a container asks for. */
@NullMarked
package io.nodeplane.agent.resource;

import org.jspecify.annotations.NullMarked;
