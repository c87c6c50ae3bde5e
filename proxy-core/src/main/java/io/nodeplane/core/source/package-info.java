/**
 * Where Services, slices and the Node come from: informers on an API server, or a directory of files.
 *
 * <p>Both decode into objects that hold only the fields we read, convert them at once, and pass on
 * {@link io.nodeplane.core.cluster.ClusterEvent}s.
 */
@NullMarked
package io.nodeplane.core.source;

import org.jspecify.annotations.NullMarked;
