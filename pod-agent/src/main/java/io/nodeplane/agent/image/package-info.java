/** Pulls images, and removes those that are no longer needed. */
@NullMarked
package io.nodeplane.agent.image;

import org.jspecify.annotations.NullMarked;
