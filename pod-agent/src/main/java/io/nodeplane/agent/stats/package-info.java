/** What the node and its pods use. It is measured when someone asks, so an idle node stays idle. */
@NullMarked
package io.nodeplane.agent.stats;

import org.jspecify.annotations.NullMarked;
