package io.nodeplane.agent.node;

import io.fabric8.kubernetes.api.model.ContainerImage;
import io.fabric8.kubernetes.api.model.DaemonEndpoint;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeDaemonEndpoints;
import io.fabric8.kubernetes.api.model.NodeFeatures;
import io.fabric8.kubernetes.api.model.NodeRuntimeHandler;
import io.fabric8.kubernetes.api.model.NodeRuntimeHandlerFeatures;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.cri.RuntimeHealth;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * All that the Node's status says, at one moment.
 *
 * @param cloudSetsAddresses whether our addresses are used only until a cloud's controller has set them
 * @param devices the resources of device plugins
 */
public record NodeStatusBuilder(
        String name,
        List<String> ips,
        boolean cloudSetsAddresses,
        Capacity devices,
        boolean shuttingDown,
        int port,
        String version,
        Capacity capacity,
        NodeSystemInfo system,
        RuntimeHealth runtime,
        Set<EvictionSignal.Pressure> pressures,
        List<Cri.Image> images) {

    private static final int NAMES_PER_IMAGE = 5;

    /** Keeps what others have put in the old status. A condition that has not changed keeps its times. */
    NodeStatus over(NodeStatus old, Instant now) {
        NodeStatus status = Json.copy(old, NodeStatus.class);
        if (!cloudSetsAddresses || old.getAddresses().isEmpty()) {
            status.setAddresses(Stream.concat(
                            ips.stream().map(ip -> new NodeAddress(ip, "InternalIP")),
                            Stream.of(new NodeAddress(name, "Hostname")))
                    .toList());
        }
        status.setRuntimeHandlers(runtime.features().handlers().entrySet().stream()
                .map(handler -> new NodeRuntimeHandler(
                        new NodeRuntimeHandlerFeatures(
                                handler.getValue().recursiveReadOnlyMounts(),
                                handler.getValue().userNamespaces()),
                        handler.getKey()))
                .toList());
        status.setFeatures(runtime.features().supplementalGroupsPolicy() ? new NodeFeatures(true) : null);
        status.setDaemonEndpoints(new NodeDaemonEndpoints(new DaemonEndpoint(port)));
        status.setCapacity(withExtended(old, old.getCapacity(), capacity.total(), devices.total()));
        status.setAllocatable(withExtended(old, old.getAllocatable(), capacity.allocatable(), devices.allocatable()));
        NodeSystemInfo info = Json.copy(system, NodeSystemInfo.class);
        info.setKubeletVersion(version);
        info.setContainerRuntimeVersion(runtime.version());
        status.setNodeInfo(info);
        if (!images.isEmpty()) {
            status.setImages(images.stream()
                    .map(image -> new ContainerImage(
                            Stream.concat(image.getDigestsList().stream(), image.getTagsList().stream())
                                    .limit(NAMES_PER_IMAGE)
                                    .toList(),
                            image.getSize()))
                    .toList());
        }
        Map<String, NodeCondition> byType = new LinkedHashMap<>();
        status.getConditions().forEach(condition -> byType.put(condition.getType(), condition));
        for (NodeCondition ours : conditions()) {
            Optional<NodeCondition> same = Optional.ofNullable(byType.put(ours.getType(), ours))
                    .filter(before -> before.getStatus().equals(ours.getStatus()));
            ours.setLastTransitionTime(
                    same.map(NodeCondition::getLastTransitionTime).orElse(Times.stamp(now)));
            ours.setLastHeartbeatTime(
                    same.map(NodeCondition::getLastHeartbeatTime).orElse(null));
        }
        status.setConditions(List.copyOf(byType.values()));
        return status;
    }

    List<NodeCondition> conditions() {
        Optional<String> problem = Optional.of("node is shutting down")
                .filter(_ -> shuttingDown)
                .or(runtime::problem)
                .or(runtime::networkProblem)
                .or(() -> Optional.of("the node has no address; pass --node-ip")
                        .filter(_ -> ips.isEmpty() && !cloudSetsAddresses));
        return List.of(
                supply(EvictionSignal.Pressure.MEMORY, "Memory", "memory"),
                pressures.contains(EvictionSignal.Pressure.DISK)
                        ? condition("DiskPressure", true, "KubeletHasDiskPressure", "kubelet has disk pressure")
                        : condition("DiskPressure", false, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
                supply(EvictionSignal.Pressure.PID, "PID", "PID"),
                problem.map(why -> condition("Ready", false, "KubeletNotReady", why))
                        .orElseGet(() -> condition("Ready", true, "KubeletReady", "kubelet is posting ready status")));
    }

    /** The kubelet words its conditions for memory and for PIDs alike. */
    private NodeCondition supply(EvictionSignal.Pressure pressure, String title, String noun) {
        boolean low = pressures.contains(pressure);
        String reason = (low ? "KubeletHasInsufficient" : "KubeletHasSufficient") + title;
        String message = (low ? "kubelet has insufficient " : "kubelet has sufficient ") + noun + " available";
        return condition(pressure.toString(), low, reason, message);
    }

    /** Of the extended resources that no plugin provides, the whole capacity is allocatable. */
    private static Map<String, Quantity> withExtended(
            NodeStatus old, Map<String, Quantity> stored, ResourceList own, ResourceList ofPlugins) {
        Map<String, Quantity> quantities = own.toQuantities();
        ofPlugins
                .byResource()
                .forEach((resource, count) -> quantities.put(resource, new Quantity(Long.toString(count))));
        ResourceList ours = own.plus(ofPlugins);
        // The server may spell an amount differently.
        quantities.replaceAll((resource, quantity) -> ResourceList.of(stored).get(resource) == ours.get(resource)
                ? stored.getOrDefault(resource, quantity)
                : quantity);
        old.getCapacity().forEach((resource, quantity) -> {
            if (ResourceList.isExtended(resource)) {
                quantities.putIfAbsent(resource, quantity);
            }
        });
        return quantities;
    }

    private static NodeCondition condition(String type, boolean holds, String reason, String message) {
        return new NodeCondition(null, null, message, reason, holds ? "True" : "False", type);
    }
}
