package io.nodeplane.agent.node;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.DaemonEndpoint;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeDaemonEndpoints;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * All that the Node's status says, at one moment.
 *
 * @param addresses the agent's own, which count unless the provider gives some
 * @param cloudSetsAddresses whether our addresses are used only until a cloud's controller has set them
 * @param provided what the provider says
 * @param problem why the provider is not ready, if so
 */
public record NodeStatusBuilder(
        List<NodeAddress> addresses,
        boolean cloudSetsAddresses,
        int port,
        NodeSystemInfo system,
        NodeStatus provided,
        Optional<String> problem) {
    /** The pressures that a status reports. */
    public static Set<EvictionSignal.Pressure> pressuresIn(NodeStatus status) {
        Set<EvictionSignal.Pressure> pressures = EnumSet.allOf(EvictionSignal.Pressure.class);
        pressures.removeIf(pressure -> status.getConditions().stream()
                .noneMatch(condition ->
                        pressure.toString().equals(condition.getType()) && "True".equals(condition.getStatus())));
        return pressures;
    }

    /** A pressure condition, in the kubelet's words. */
    public static NodeCondition conditionOf(EvictionSignal.Pressure pressure, boolean holds) {
        return switch (pressure) {
            case MEMORY -> supply(pressure, holds, "Memory", "memory");
            case PID -> supply(pressure, holds, "PID", "PID");
            case DISK ->
                holds
                        ? condition("DiskPressure", true, "KubeletHasDiskPressure", "kubelet has disk pressure")
                        : condition("DiskPressure", false, "KubeletHasNoDiskPressure", "kubelet has no disk pressure");
        };
    }

    /** Keeps what others have put in the old status. A condition that has not changed keeps its times. */
    NodeStatus over(NodeStatus old, Instant now) {
        NodeStatus status = Json.copy(old, NodeStatus.class);
        if (!cloudSetsAddresses || old.getAddresses().isEmpty()) {
            status.setAddresses(allAddresses());
        }
        status.setRuntimeHandlers(provided.getRuntimeHandlers());
        status.setFeatures(provided.getFeatures());
        status.setDaemonEndpoints(new NodeDaemonEndpoints(new DaemonEndpoint(port)));
        status.setCapacity(withExtended(old, old.getCapacity(), provided.getCapacity()));
        status.setAllocatable(withExtended(old, old.getAllocatable(), provided.getAllocatable()));
        status.setNodeInfo(
                provided.getNodeInfo() == null
                        ? system
                        : Json.merge(system, provided.getNodeInfo(), NodeSystemInfo.class));
        if (!provided.getImages().isEmpty()) {
            status.setImages(provided.getImages());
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

    /** The provider's conditions win over the usual ones, except that a failed ping always means NotReady. */
    List<NodeCondition> conditions() {
        Map<String, NodeCondition> byType = new LinkedHashMap<>();
        for (EvictionSignal.Pressure pressure : EvictionSignal.Pressure.values()) {
            byType.put(pressure.toString(), conditionOf(pressure, false));
        }
        byType.put("Ready", condition("Ready", true, "KubeletReady", "kubelet is posting ready status"));
        for (NodeCondition given : provided.getConditions()) {
            byType.put(
                    given.getType(),
                    condition(
                            given.getType(),
                            "True".equals(given.getStatus()),
                            requireNonNullElse(given.getReason(), given.getType()),
                            given.getMessage()));
        }
        problem.or(() -> Optional.of("the node has no address; pass --node-ip")
                        .filter(_ -> !cloudSetsAddresses
                                && allAddresses().stream().allMatch(address -> "Hostname".equals(address.getType()))))
                .ifPresent(why -> byType.put("Ready", condition("Ready", false, "KubeletNotReady", why)));
        return List.copyOf(byType.values());
    }

    private List<NodeAddress> allAddresses() {
        return provided.getAddresses().isEmpty() ? addresses : provided.getAddresses();
    }

    /** The kubelet words its conditions for memory and for PIDs alike. */
    private static NodeCondition supply(EvictionSignal.Pressure pressure, boolean low, String title, String noun) {
        String reason = (low ? "KubeletHasInsufficient" : "KubeletHasSufficient") + title;
        String message = (low ? "kubelet has insufficient " : "kubelet has sufficient ") + noun + " available";
        return condition(pressure.toString(), low, reason, message);
    }

    /** Of the extended resources that are not ours, the whole capacity is allocatable. */
    private static Map<String, Quantity> withExtended(
            NodeStatus old, Map<String, Quantity> stored, Map<String, Quantity> ours) {
        Map<String, Quantity> quantities = new TreeMap<>(ours);
        // The server may spell an amount differently.
        quantities.replaceAll((resource, quantity) ->
                ResourceList.of(stored).get(resource) == ResourceList.amountOf(resource, quantity)
                        ? stored.getOrDefault(resource, quantity)
                        : quantity);
        old.getCapacity().forEach((resource, quantity) -> {
            if (ResourceList.isExtended(resource)) {
                quantities.putIfAbsent(resource, quantity);
            }
        });
        return quantities;
    }

    private static NodeCondition condition(String type, boolean holds, String reason, @Nullable String message) {
        return new NodeCondition(null, null, message, reason, holds ? "True" : "False", type);
    }
}
