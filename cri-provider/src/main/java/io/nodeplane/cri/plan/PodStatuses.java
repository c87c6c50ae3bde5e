package io.nodeplane.cri.plan;

import static java.util.Comparator.comparing;

import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.status.PodConditions;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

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
        PodConditions make = new PodConditions(view.pod(), view.last(), view.now());
        List<PodCondition> conditions = new ArrayList<>();
        conditions.add(make.of("PodReadyToStartContainers", view.sandbox().isPresent(), null, null));
        conditions.add(make.initialized(phase, incomplete()));
        List<String> unready = view.containers().stream()
                .filter(container -> container.podContainer().serves() && !container.isReady())
                .map(container -> container.podContainer().name())
                .toList();
        conditions.addAll(released ? make.ended(phase) : make.readiness(unready, gates));
        conditions.add(make.of("PodScheduled", true, null, null));
        if (released) {
            ending.flatMap(make::disruption).ifPresent(conditions::add);
        } else {
            heldResize.ifPresent(
                    held -> conditions.add(make.of("PodResizePending", true, held.reason(), held.message())));
            if (view.isResizing()) {
                String reason = resizeFailure.isPresent() ? "Error" : null;
                conditions.add(make.of("PodResizeInProgress", true, reason, resizeFailure.orElse(null)));
            }
        }
        return conditions;
    }

    /** The init containers that have yet to pass. Once there are none it stays so, even while a new sandbox is initialised. */
    private List<String> incomplete() {
        return view
                .blocker()
                .filter(_ -> view.with(PodContainer.Role.MAIN)
                        .allMatch(container -> container.latest().isEmpty()))
                .stream()
                .flatMap(blocker ->
                        view.containers().stream().skip(view.containers().indexOf(blocker)))
                .map(ContainerView::podContainer)
                .filter(PodContainer::isInitOrSidecar)
                .map(PodContainer::name)
                .toList();
    }
}
