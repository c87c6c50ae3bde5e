/** The Node object: its registration, its status and its lease. */
@NullMarked
package io.nodeplane.agent.node;

import org.jspecify.annotations.NullMarked;
