/**
 * The engine: takes events from a source, plans the Services they touch, and hands the differences to a backend.
 *
 * <p>One thread owns all of its state. Other threads touch only the {@link io.nodeplane.core.sync.Inbox}.
 */
@NullMarked
package io.nodeplane.core.sync;

import org.jspecify.annotations.NullMarked;
