package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.spec.NodePod;

/** What others may read of a pod. */
public record PodReport(NodePod pod, PodState state, PodStatus status) {}
