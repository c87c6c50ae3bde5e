/** Whether the proxy keeps up, and the HTTP ports on which probes and load balancers ask. */
@NullMarked
package io.nodeplane.core.health;

import org.jspecify.annotations.NullMarked;
