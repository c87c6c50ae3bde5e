package io.nodeplane.cri;

import io.fabric8.kubernetes.api.model.ContainerImage;
import io.fabric8.kubernetes.api.model.NodeFeatures;
import io.fabric8.kubernetes.api.model.NodeRuntimeHandler;
import io.fabric8.kubernetes.api.model.NodeRuntimeHandlerFeatures;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.node.NodeStatusBuilder;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.RuntimeHealth;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What the provider says of the Node. */
record CriNodeStatus(
        Capacity machine,
        Capacity devices,
        RuntimeHealth runtime,
        Set<EvictionSignal.Pressure> pressures,
        List<Cri.Image> images) {
    private static final int NAMES_PER_IMAGE = 5;

    NodeStatus toStatus() {
        NodeStatus status = new NodeStatus();
        status.setCapacity(machine.total().plus(devices.total()).toQuantities());
        status.setAllocatable(machine.allocatable().plus(devices.allocatable()).toQuantities());
        pressures.stream()
                .sorted()
                .forEach(pressure -> status.getConditions().add(NodeStatusBuilder.conditionOf(pressure, true)));
        status.setRuntimeHandlers(runtime.features().handlers().entrySet().stream()
                .map(handler -> new NodeRuntimeHandler(
                        new NodeRuntimeHandlerFeatures(
                                handler.getValue().recursiveReadOnlyMounts(),
                                handler.getValue().userNamespaces()),
                        handler.getKey()))
                .toList());
        status.setFeatures(runtime.features().supplementalGroupsPolicy() ? new NodeFeatures(true) : null);
        status.setNodeInfo(new NodeSystemInfo());
        status.getNodeInfo().setContainerRuntimeVersion(runtime.version());
        status.setImages(images.stream()
                .map(image -> new ContainerImage(
                        Stream.concat(image.getDigestsList().stream(), image.getTagsList().stream())
                                .limit(NAMES_PER_IMAGE)
                                .toList(),
                        image.getSize()))
                .toList());
        return status;
    }
}
