/**
 * Says why a Service's packets go where they do. It reads the engine's {@link io.nodeplane.core.sync.EngineView} and the
 * kernel, on the caller's thread, and changes neither.
 */
@NullMarked
package io.nodeplane.core.explain;

import org.jspecify.annotations.NullMarked;
