/** Volumes of CSI drivers, in the kubelet's folders. Only a driver mounts or unmounts them, and nothing here deletes recursively. */
@NullMarked
package io.nodeplane.cri.csi;

import org.jspecify.annotations.NullMarked;
