/** What the table holds for the plans, and the backend that keeps it so. */
@NullMarked
package io.nodeplane.nftables.mode;

import org.jspecify.annotations.NullMarked;
