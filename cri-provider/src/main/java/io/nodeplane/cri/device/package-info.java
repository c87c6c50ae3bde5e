/** Device plugins: which devices the node has, and which container holds each. */
@NullMarked
package io.nodeplane.cri.device;

import org.jspecify.annotations.NullMarked;
