/**
 * Runs at build time only. It goes through what a start does, so that the JVM can cache those classes ahead of time.
 *
 * <p>A cached class is resident whether it is used or not, so the training leaves out what only some nodes need.
 */
@NullMarked
package io.nodeplane.daemon.training;

import org.jspecify.annotations.NullMarked;
