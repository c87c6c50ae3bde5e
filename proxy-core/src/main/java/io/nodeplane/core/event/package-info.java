/** Kubernetes Events about this Node and its Services. */
@NullMarked
package io.nodeplane.core.event;

import org.jspecify.annotations.NullMarked;
