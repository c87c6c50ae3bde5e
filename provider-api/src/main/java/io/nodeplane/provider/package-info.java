/**
 * What a pod provider implements, and what the agent hands to it. Start at {@link io.nodeplane.provider.PodProvider}.
 *
 * <p>This is nodeplane's only public Java API. A provider implements {@code PodProvider} alone; later releases may add
 * methods to the other interfaces. Kubernetes objects are those of fabric8's model.
 */
@NullMarked
package io.nodeplane.provider;

import org.jspecify.annotations.NullMarked;
