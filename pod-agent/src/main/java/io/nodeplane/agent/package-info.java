/**
 * The pod agent: all that a Node needs, whichever provider runs its pods. It knows nothing of the proxy, or of CRI.
 *
 * <p>Pods come from {@code source}. In {@code pod} each is admitted and handed to the provider, and its status is
 * written. {@code node} keeps the Node, and {@code server} answers {@code kubectl}. This package only wires them together.
 *
 * <p>It stores nothing of its pods: after a restart it asks the API and the provider.
 */
@NullMarked
package io.nodeplane.agent;

import org.jspecify.annotations.NullMarked;
