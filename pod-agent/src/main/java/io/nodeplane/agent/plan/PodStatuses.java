package io.nodeplane.agent.plan;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodReadinessGate;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Describes a pod as the API does.
 *
 * @param released whether all of it has stopped and its resources are free. Only then is its phase terminal, because
 *     the scheduler then treats its resources as available.
 * @param gates the conditions that the API has, for the readiness gates among them
 * @param heldResize why the pod's new resources are not granted, if so
 * @param resizeFailure why granted ones could not be applied, if so
 */
public record PodStatuses(
        PodView view,
        String runtimeName,
        List<String> hostIps,
        Optional<PodTermination> ending,
        boolean released,
        List<PodCondition> gates,
        Optional<Admission.HeldResize> heldResize,
        Optional<String> resizeFailure) {

    /** The conditions that are ours to remove. */
    static final Set<String> RESIZE_CONDITIONS = Set.of("PodResizePending", "PodResizeInProgress");

    /** The next time at which the status changes without any event. */
    public static Optional<Instant> nextChange(PodView view) {
        return view.containers().stream()
                .flatMap(container -> container.setback().stream())
                .filter(setback -> setback.reason().equals(ContainerNotes.PULL_FAILED))
                .map(setback -> setback.time().plus(ContainerStatuses.PULL_ERROR_SHOWN))
                .filter(time -> time.isAfter(view.now()))
                .min(Comparator.naturalOrder());
    }

    public PodStatus status() {
        if (NodePod.isTerminal(view.last())) {
            return view.last();
        }
        PodStatus status = new PodStatus();
        status.setPhase(phase());
        status.setStartTime(Times.stamp(view.started()));
        status.setQosClass(Qos.of(view.pod()).toString());
        status.setObservedGeneration(view.pod().metadata().getGeneration());
        if (released && ending.isPresent()) {
            status.setReason(ending.get().reason());
            status.setMessage(ending.get().message());
        }
        if (ending.filter(end -> end.cause() == PodTermination.Cause.REFUSAL).isPresent()
                && view.last().getContainerStatuses().isEmpty()) {
            return status;
        }
        List<String> ips = view.ips(hostIps);
        status.setHostIP(hostIps.stream().findFirst().orElse(null));
        status.setHostIPs(hostIps.stream().map(HostIP::new).toList());
        status.setPodIP(ips.stream().findFirst().orElse(null));
        status.setPodIPs(ips.stream().map(PodIP::new).toList());
        ContainerStatuses containers = new ContainerStatuses(view, runtimeName, released);
        status.setInitContainerStatuses(containers.of(PodContainer::isInitOrSidecar));
        status.setContainerStatuses(containers.of(podContainer -> podContainer.is(PodContainer.Role.MAIN)).stream()
                .sorted(comparing(ContainerStatus::getName))
                .toList());
        status.setEphemeralContainerStatuses(
                containers.of(podContainer -> podContainer.is(PodContainer.Role.EPHEMERAL)));
        status.setConditions(conditions(status.getPhase()));
        return status;
    }

    private String phase() {
        if (released) {
            boolean succeeded = view.with(PodContainer.Role.MAIN).allMatch(ContainerView::hasSucceeded);
            return succeeded && ending.stream().allMatch(end -> end.cause() == PodTermination.Cause.SHUTDOWN)
                    ? "Succeeded"
                    : "Failed";
        }
        boolean allHaveRun = view.with(PodContainer.Role.MAIN)
                .allMatch(container ->
                        container.attempts().size() > (container.notes().inHook() ? 1 : 0));
        return allHaveRun || "Running".equals(view.last().getPhase()) ? "Running" : "Pending";
    }

    private List<PodCondition> conditions(String phase) {
        List<PodCondition> conditions = new ArrayList<>();
        conditions.add(condition("PodReadyToStartContainers", view.sandbox().isPresent(), null, null));
        conditions.add(initialized(phase));
        List<String> unready = view.containers().stream()
                .filter(container -> container.podContainer().serves() && !container.isReady())
                .map(container -> container.podContainer().name())
                .toList();
        Optional<String> closedGate = view.pod().spec().getReadinessGates().stream()
                .map(PodReadinessGate::getConditionType)
                .filter(gate -> gates.stream()
                        .noneMatch(
                                condition -> gate.equals(condition.getType()) && "True".equals(condition.getStatus())))
                .findFirst();
        for (String type : List.of("Ready", "ContainersReady")) {
            if (released) {
                conditions.add(condition(type, false, phase.equals("Succeeded") ? "PodCompleted" : "PodFailed", null));
            } else if (!unready.isEmpty()) {
                String message = "containers with unready status: [" + String.join(" ", unready) + "]";
                conditions.add(condition(type, false, "ContainersNotReady", message));
            } else if (closedGate.isPresent() && type.equals("Ready")) {
                String message = "the status of pod readiness gate \"" + closedGate.get() + "\" is not \"True\"";
                conditions.add(condition(type, false, "ReadinessGatesNotReady", message));
            } else {
                conditions.add(condition(type, true, null, null));
            }
        }
        conditions.add(condition("PodScheduled", true, null, null));
        if (released) {
            ending.filter(end -> end.cause().isDisruption())
                    .ifPresent(end ->
                            conditions.add(condition("DisruptionTarget", true, "TerminationByKubelet", end.message())));
        } else {
            heldResize.ifPresent(
                    held -> conditions.add(condition("PodResizePending", true, held.reason(), held.message())));
            if (view.isResizing()) {
                String reason = resizeFailure.isPresent() ? "Error" : null;
                conditions.add(condition("PodResizeInProgress", true, reason, resizeFailure.orElse(null)));
            }
        }
        return conditions;
    }

    /** The Initialized condition. Once true it stays true, even while a new sandbox is initialised. */
    private PodCondition initialized(String phase) {
        Optional<ContainerView> blocker = view.blocker()
                .filter(_ -> view.with(PodContainer.Role.MAIN)
                        .allMatch(container -> container.latest().isEmpty()));
        if (blocker.isEmpty()) {
            return condition("Initialized", true, phase.equals("Succeeded") ? "PodCompleted" : null, null);
        }
        String incomplete = view.containers().stream()
                .skip(view.containers().indexOf(blocker.get()))
                .map(ContainerView::podContainer)
                .filter(PodContainer::isInitOrSidecar)
                .map(PodContainer::name)
                .collect(joining(" "));
        String message = "containers with incomplete status: [" + incomplete + "]";
        return condition("Initialized", false, "ContainersNotInitialized", message);
    }

    private PodCondition condition(String type, boolean holds, @Nullable String reason, @Nullable String message) {
        PodCondition condition = new PodCondition();
        condition.setType(type);
        condition.setStatus(holds ? "True" : "False");
        condition.setReason(reason);
        condition.setMessage(message);
        condition.setObservedGeneration(view.pod().metadata().getGeneration());
        condition.setLastTransitionTime(view.last().getConditions().stream()
                .filter(old ->
                        type.equals(old.getType()) && condition.getStatus().equals(old.getStatus()))
                .findFirst()
                .map(PodCondition::getLastTransitionTime)
                .orElse(Times.stamp(view.now())));
        return condition;
    }
}
