/** The kernel's IP sets, over nfnetlink. This package knows nothing of what the sets are for. */
@NullMarked
package io.nodeplane.ipset;

import org.jspecify.annotations.NullMarked;
