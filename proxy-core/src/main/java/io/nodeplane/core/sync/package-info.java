/**
 * The engine: takes events from a source, plans the Services they touch, and hands the differences to a backend.
 *
 * <p>One thread owns all of its state. Other threads write to the {@link io.nodeplane.core.sync.EventQueue}, and read the
 * {@link io.nodeplane.core.sync.EngineView}.
 */
@NullMarked
package io.nodeplane.core.sync;

import org.jspecify.annotations.NullMarked;
