/** Plans as virtual servers, set entries and addresses, and what to do with those when the node leaves IPVS mode. */
@NullMarked
package io.nodeplane.ipvs.mode;

import org.jspecify.annotations.NullMarked;
