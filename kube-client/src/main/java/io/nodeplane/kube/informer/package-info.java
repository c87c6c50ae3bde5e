/**
 * Lists a resource and then follows its changes, for as long as the process lives.
 *
 * <p>{@link io.nodeplane.kube.informer.Informer} is fabric8's informer, which works out what a new list has changed.
 * {@code ListWatch} makes its requests, and a {@code Decoder} reads their answers one object at a time.
 */
@NullMarked
package io.nodeplane.kube.informer;

import org.jspecify.annotations.NullMarked;
