package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.runtime.PodState;

/** What others may read of a pod. */
public record PodReport(NodePod pod, PodState state, PodStatus status) {}
