/** The static CPU policy: whole CPUs for Guaranteed containers, and the rest shared by all others. */
@NullMarked
package io.nodeplane.cri.cpu;

import org.jspecify.annotations.NullMarked;
