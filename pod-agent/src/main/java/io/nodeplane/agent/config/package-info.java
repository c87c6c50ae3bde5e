/** The KubeletConfiguration and the kubelet's flags, checked and typed. */
@NullMarked
package io.nodeplane.agent.config;

import org.jspecify.annotations.NullMarked;
