/** The process: it reads the command line, checks the host, and wires the other modules together. */
@NullMarked
package io.nodeplane.daemon;

import org.jspecify.annotations.NullMarked;
