/** Finds the plugins that announce themselves with a socket in {@code plugins_registry}, and registers them. */
@NullMarked
package io.nodeplane.cri.plugin;

import org.jspecify.annotations.NullMarked;
