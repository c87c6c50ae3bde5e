/** The node's client and serving certificates: how they are asked for, stored and renewed. */
@NullMarked
package io.nodeplane.agent.credential;

import org.jspecify.annotations.NullMarked;
