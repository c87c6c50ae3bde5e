/** Prepares a pod's volumes, keeps their content current, and turns them into a container's mounts. */
@NullMarked
package io.nodeplane.agent.volume;

import org.jspecify.annotations.NullMarked;
