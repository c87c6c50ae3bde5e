/** The machine: its mounts, disks and addresses, and where a pod's files are. Only this package makes system calls. */
@NullMarked
package io.nodeplane.agent.host;

import org.jspecify.annotations.NullMarked;
