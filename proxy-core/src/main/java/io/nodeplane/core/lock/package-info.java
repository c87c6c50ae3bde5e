/** Allows only one proxy on a node, and holds the health and metrics ports, by which proxies find each other. */
@NullMarked
package io.nodeplane.core.lock;

import org.jspecify.annotations.NullMarked;
