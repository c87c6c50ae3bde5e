/** Checks what the CRI provider needs of a node. It changes nothing, and needs no running agent. */
@NullMarked
package io.nodeplane.cri.doctor;

import org.jspecify.annotations.NullMarked;
