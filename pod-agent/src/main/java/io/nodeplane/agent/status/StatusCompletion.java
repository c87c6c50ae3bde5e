package io.nodeplane.agent.status;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.HostIP;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.IpFamilies;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.Qos;
import io.nodeplane.agent.time.Times;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Makes a whole status of what a provider has reported.
 *
 * @param last the status made before, which after a restart of the agent is the API's
 * @param gates the conditions that the API has, for the readiness gates among them
 * @param over whether the provider has nothing of the pod, and never will
 */
public record StatusCompletion(
        NodePod pod,
        PodStatus last,
        List<String> hostIps,
        List<PodCondition> gates,
        Optional<PodTermination> ending,
        boolean over,
        Instant now) {
    /** The exit code of a process that was killed. */
    private static final int KILLED = 137;

    /** Until the provider has reported, the last status stands. A terminal one stands for good. */
    public PodStatus of(Optional<PodStatus> reported) {
        if (NodePod.isTerminal(last)) {
            return last;
        }
        PodStatus status = Json.copy(reported.orElse(last), PodStatus.class);
        if (reported.isEmpty()) {
            status.setReason(null);
            status.setMessage(null);
        }
        status.setPhase(
                over && !NodePod.isTerminal(status) ? "Failed" : requireNonNullElse(status.getPhase(), "Pending"));
        ending.filter(_ -> NodePod.isTerminal(status)).ifPresent(end -> {
            status.setPhase("Failed");
            status.setReason(end.reason());
            status.setMessage(end.message());
        });
        status.setStartTime(requireNonNullElse(last.getStartTime(), Times.stamp(now)));
        status.setQosClass(Qos.of(pod).toString());
        status.setObservedGeneration(pod.metadata().getGeneration());
        addAddresses(status);
        status.setInitContainerStatuses(containers(PodContainer::isInitOrSidecar, status));
        status.setContainerStatuses(containers(container -> container.is(PodContainer.Role.MAIN), status));
        status.setEphemeralContainerStatuses(
                containers(container -> container.is(PodContainer.Role.EPHEMERAL), status));
        status.setConditions(
                conditions(status, reported.map(PodStatus::getConditions).orElse(List.of())));
        return status;
    }

    private void addAddresses(PodStatus status) {
        List<String> given = Stream.concat(
                        Stream.ofNullable(status.getPodIP()),
                        status.getPodIPs().stream().map(PodIP::getIp))
                .toList();
        List<String> ips = pod.usesHostNetwork() ? hostIps : IpFamilies.oneOfEach(given, hostIps);
        status.setHostIP(hostIps.stream().findFirst().orElse(null));
        status.setHostIPs(hostIps.stream().map(HostIP::new).toList());
        status.setPodIP(ips.stream().findFirst().orElse(null));
        status.setPodIPs(ips.stream().map(PodIP::new).toList());
    }

    private List<ContainerStatus> containers(Predicate<PodContainer> kind, PodStatus status) {
        return pod.containers().stream()
                .filter(kind)
                .map(container -> container(container, status))
                .toList();
    }

    private static ContainerStatus container(PodContainer container, PodStatus pod) {
        ContainerStatus status = NodePod.statusOf(container.name(), pod).orElseGet(ContainerStatus::new);
        ContainerState state = requireNonNullElseGet(status.getState(), ContainerState::new);
        if (state.getTerminated() == null && NodePod.isTerminal(pod)) {
            ContainerStateTerminated unknown = new ContainerStateTerminated();
            unknown.setExitCode(KILLED);
            unknown.setReason("ContainerStatusUnknown");
            state = new ContainerState(null, unknown, null);
        } else if (state.equals(new ContainerState())) {
            state.setWaiting(new ContainerStateWaiting(null, "ContainerCreating"));
        }
        status.setName(container.name());
        status.setState(state);
        status.setImage(requireNonNullElse(status.getImage(), container.spec().getImage()));
        status.setImageID(requireNonNullElse(status.getImageID(), ""));
        status.setRestartCount(requireNonNullElse(status.getRestartCount(), 0));
        status.setStarted(state.getRunning() != null && !Boolean.FALSE.equals(status.getStarted()));
        status.setReady(
                container.is(PodContainer.Role.INIT)
                        ? state.getTerminated() != null
                                && Objects.equals(state.getTerminated().getExitCode(), 0)
                        : state.getRunning() != null && Boolean.TRUE.equals(status.getReady()));
        return status;
    }

    /** A condition that the provider has set wins over the agent's, until the pod has ended. */
    private List<PodCondition> conditions(PodStatus status, List<PodCondition> reported) {
        PodConditions make = new PodConditions(pod, last, now);
        boolean ended = NodePod.isTerminal(status);
        List<PodCondition> conditions = new ArrayList<>();
        conditions.add(make.of("PodReadyToStartContainers", !ended && status.getPodIP() != null, null, null));
        conditions.add(make.initialized(
                status.getPhase(), unready(container -> container.is(PodContainer.Role.INIT), status)));
        conditions.addAll(
                ended ? make.ended(status.getPhase()) : make.readiness(unready(PodContainer::serves, status), gates));
        conditions.add(make.of("PodScheduled", true, null, null));
        ending.filter(_ -> ended).flatMap(make::disruption).ifPresent(conditions::add);
        for (PodCondition own : ended ? List.<PodCondition>of() : reported) {
            conditions.removeIf(condition -> condition.getType().equals(own.getType()));
            conditions.add(make.of(own.getType(), "True".equals(own.getStatus()), own.getReason(), own.getMessage()));
        }
        return conditions;
    }

    private List<String> unready(Predicate<PodContainer> kind, PodStatus status) {
        return pod.containers().stream()
                .filter(kind)
                .map(PodContainer::name)
                .filter(name -> NodePod.statusOf(name, status)
                        .filter(ContainerStatus::getReady)
                        .isEmpty())
                .toList();
    }
}
