/** Prepares a pod's volumes on the host and keeps their content current. It mounts there, and reads from the API. */
@NullMarked
package io.nodeplane.cri.volume;

import org.jspecify.annotations.NullMarked;
