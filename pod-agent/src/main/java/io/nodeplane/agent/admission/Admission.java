package io.nodeplane.agent.admission;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Taint;
import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.agent.status.PodTermination;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether a pod may run here. The scheduler has checked already, but a pod can name its node itself.
 *
 * @param pressures the Node conditions that hold
 * @param devices the resources of device plugins, of which their allocator refuses a shortage
 */
public record Admission(
        Node node,
        ResourceList allocatable,
        List<NodePod> active,
        Set<EvictionSignal.Pressure> pressures,
        boolean shuttingDown,
        Set<String> devices,
        List<String> unsafeSysctls,
        Placement placement) {
    /** A resize that is not granted: for now if {@code Deferred}, and for ever if {@code Infeasible}. */
    public record HeldResize(String reason, String message) {}

    /** The admission failures that apply even to a pod that is already running. */
    public Optional<AdmissionFailure> objection(NodePod pod) {
        if (pod.spec().getOs() != null && !"linux".equals(pod.spec().getOs().getName())) {
            return refuse("PodOSNotSupported", "the OS field doesn't match the node's OS");
        }
        return Sysctls.objection(pod, unsafeSysctls).map(why -> new AdmissionFailure("SysctlForbidden", why));
    }

    public Optional<AdmissionFailure> refusal(NodePod pod) {
        return objection(pod)
                .or(() -> shuttingDown
                        ? refuse("NodeShutdown", "Pod was rejected as the node is shutting down.")
                        : Optional.empty())
                .or(() -> underPressure(pod))
                .or(() -> pod.isCritical() ? beyondPreemption(pod) : outOfRoom(pod))
                .or(() -> misplaced(pod));
    }

    /** The pods that must stop before this one, which is not refused, can start. Only a critical pod has any. */
    public List<NodePod> victimsOf(NodePod pod) {
        return pod.isCritical() ? Preemption.victims(pod, lacking(pod), active).orElse(List.of()) : List.of();
    }

    /** Why the resize cannot be granted, if so. The pod itself must not be among the active pods. */
    public Optional<HeldResize> holdResize(NodePod resized) {
        Optional<String> pinned = placement.forbidsResizeOf(resized);
        if (pinned.isPresent()) {
            return Optional.of(new HeldResize("Infeasible", pinned.get()));
        }
        ResourceList wanted = Resources.of(resized).requests();
        for (String resource : List.of(ResourceList.CPU, ResourceList.MEMORY)) {
            if (wanted.get(resource) > allocatable.get(resource)) {
                return Optional.of(new HeldResize(
                        "Infeasible",
                        "Node didn't have enough capacity: %s, requested: %d, capacity: %d"
                                .formatted(resource, wanted.get(resource), allocatable.get(resource))));
            }
        }
        return outOfRoom(resized)
                .filter(_ -> !resized.isCritical())
                .map(refusal -> new HeldResize("Deferred", String.valueOf(refusal.getMessage())));
    }

    private Optional<AdmissionFailure> underPressure(NodePod pod) {
        boolean bearable = pressures.equals(Set.of(EvictionSignal.Pressure.MEMORY))
                && (Qos.of(pod) != Qos.BEST_EFFORT
                        || tolerates(pod, new Taint("NoSchedule", "node.kubernetes.io/memory-pressure", null, null)));
        return pressures.isEmpty() || bearable || pod.isCritical()
                ? Optional.empty()
                : refuse(PodTermination.EVICTED, "The node had condition: " + pressures + ". ");
    }

    private Optional<AdmissionFailure> outOfRoom(NodePod pod) {
        return lacking(pod).byResource().keySet().stream()
                .findFirst()
                .map(name -> new AdmissionFailure(
                        "OutOf" + name,
                        "Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d"
                                .formatted(name, needs(pod).get(name), used().get(name), room().get(name))));
    }

    private Optional<AdmissionFailure> beyondPreemption(NodePod pod) {
        ResourceList lacking = lacking(pod);
        return Preemption.victims(pod, lacking, active).isPresent()
                ? Optional.empty()
                : refuse(
                        "UnexpectedAdmissionError",
                        "preemption: no set of running pods found to reclaim resources: " + lacking.toQuantities());
    }

    /** How much of each resource is missing. It lists no other. */
    private ResourceList lacking(NodePod pod) {
        ResourceList needs = needs(pod);
        ResourceList room = room();
        ResourceList missing = needs.plus(used()).minus(room);
        return missing.only(name -> !devices.contains(name)
                && needs.get(name) > 0
                && missing.get(name) > 0
                && (room.byResource().containsKey(name) || HugePages.isResource(name)));
    }

    private ResourceList used() {
        return active.stream().map(Admission::needs).reduce(ResourceList.NONE, ResourceList::plus);
    }

    /** Extended resources are only known from the Node, where their owners put them. */
    private ResourceList room() {
        return ResourceList.of(
                        node.getStatus() == null ? null : node.getStatus().getAllocatable())
                .overriddenBy(allocatable);
    }

    private Optional<AdmissionFailure> misplaced(NodePod pod) {
        if (!NodeAffinities.match(pod.spec(), node.getMetadata())) {
            return refuse(
                    "NodeAffinity", "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector");
        }
        if (hostPorts(pod)
                .anyMatch(
                        port -> active.stream().flatMap(Admission::hostPorts).anyMatch(taken -> clash(port, taken)))) {
            return refuse(
                    "NodePorts",
                    "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports");
        }
        List<Taint> taints = node.getSpec() == null || pod.isStatic()
                ? List.of()
                : node.getSpec().getTaints();
        return taints.stream().anyMatch(taint -> "NoExecute".equals(taint.getEffect()) && !tolerates(pod, taint))
                ? refuse(
                        "TaintToleration",
                        "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate")
                : Optional.empty();
    }

    static ResourceList needs(NodePod pod) {
        return Resources.of(pod).requests().with(ResourceList.PODS, 1);
    }

    private static Stream<ContainerPort> hostPorts(NodePod pod) {
        return pod.ports().filter(port -> requireNonNullElse(port.getHostPort(), 0) > 0);
    }

    private static boolean clash(ContainerPort a, ContainerPort b) {
        Predicate<ContainerPort> everywhere =
                port -> Set.of("", "0.0.0.0").contains(requireNonNullElse(port.getHostIP(), ""));
        return a.getHostPort().equals(b.getHostPort())
                && a.getProtocol().equals(b.getProtocol())
                && (everywhere.test(a) || everywhere.test(b) || a.getHostIP().equals(b.getHostIP()));
    }

    private static boolean tolerates(NodePod pod, Taint taint) {
        BiPredicate<@Nullable String, String> covers =
                (wanted, actual) -> wanted == null || wanted.isEmpty() || wanted.equals(actual);
        return pod.spec().getTolerations().stream()
                .anyMatch(toleration -> covers.test(toleration.getEffect(), taint.getEffect())
                        && covers.test(toleration.getKey(), taint.getKey())
                        && ("Exists".equals(toleration.getOperator())
                                || requireNonNullElse(toleration.getValue(), "")
                                        .equals(requireNonNullElse(taint.getValue(), ""))));
    }

    private static Optional<AdmissionFailure> refuse(String reason, String message) {
        return Optional.of(new AdmissionFailure(reason, message));
    }
}
