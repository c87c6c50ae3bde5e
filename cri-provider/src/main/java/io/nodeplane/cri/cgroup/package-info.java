/** The cgroups above the containers: all pods, each QoS class and each pod. The runtime makes the containers' own. */
@NullMarked
package io.nodeplane.cri.cgroup;

import org.jspecify.annotations.NullMarked;
