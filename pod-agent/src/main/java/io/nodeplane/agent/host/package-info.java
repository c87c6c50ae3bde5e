/** The machine: its mounts, disks and addresses, and where the agent keeps a pod's files. */
@NullMarked
package io.nodeplane.agent.host;

import org.jspecify.annotations.NullMarked;
