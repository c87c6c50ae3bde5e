/** Pulls images, and removes those that are no longer needed. */
@NullMarked
package io.nodeplane.cri.image;

import org.jspecify.annotations.NullMarked;
