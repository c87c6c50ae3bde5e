/** Follows a Service's packet through other programs' filter rules, on paper. It reads nothing itself. */
@NullMarked
package io.nodeplane.core.firewall;

import org.jspecify.annotations.NullMarked;
