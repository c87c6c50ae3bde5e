/** The machine that we run on: the modes that it may run, what it must offer them, and the settings that we make. */
@NullMarked
package io.nodeplane.daemon.host;

import org.jspecify.annotations.NullMarked;
