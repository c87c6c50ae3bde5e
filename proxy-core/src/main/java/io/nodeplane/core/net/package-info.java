/** Addresses, ranges and protocols as small values that print in one canonical form. */
@NullMarked
package io.nodeplane.core.net;

import org.jspecify.annotations.NullMarked;
