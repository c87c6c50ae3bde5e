/** The machine that we run on: what it must offer, the settings that we make, and the other proxies on it. */
@NullMarked
package io.nodeplane.daemon.host;

import org.jspecify.annotations.NullMarked;
