package io.nodeplane.cri.plan;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.IpFamilies;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * All that is known of one pod at one moment.
 *
 * @param last the status made before, which after a restart of the agent is the API's
 */
public record PodView(NodePod pod, PodState state, List<ContainerView> containers, PodStatus last, Instant now) {
    /** Probe results are keyed by container ID, and notes by container name. */
    public static PodView of(
            NodePod pod,
            PodState state,
            Map<String, ProbeResults> verdicts,
            Map<String, ContainerNotes> notes,
            PodStatus last,
            Instant now) {
        List<ContainerView> containers = new ArrayList<>();
        for (PodContainer podContainer : pod.containers()) {
            ContainerNotes own = notes.getOrDefault(podContainer.name(), ContainerNotes.NONE);
            containers.add(ContainerView.of(podContainer, state, verdicts, own, last));
        }
        return new PodView(pod, state, List.copyOf(containers), last, now);
    }

    /** The pod's usable sandbox. Empty if it needs a new one. */
    public Optional<Sandbox> sandbox() {
        return state.readySandbox()
                .filter(newest -> pod.usesHostNetwork() || !newest.ips().isEmpty())
                .filter(_ -> state.sandboxes().stream().filter(Sandbox::ready).count() == 1);
    }

    /** The pod's IPs. They stay in the status of a pod that has ended. */
    public List<String> ips(List<String> hostIps) {
        return pod.usesHostNetwork()
                ? hostIps
                : sandbox()
                        .map(sandbox -> IpFamilies.oneOfEach(sandbox.ips(), hostIps))
                        .orElseGet(() ->
                                last.getPodIPs().stream().map(PodIP::getIp).toList());
    }

    /** The address at which probes and hooks reach the pod. Empty if it has none. */
    public String address(List<String> hostIps) {
        return ips(hostIps).stream().findFirst().orElse(pod.usesHostNetwork() ? "127.0.0.1" : "");
    }

    /** The termination grace period. For an orphan, which has no spec, the longest one recorded on its containers. */
    public Duration grace() {
        return !containers.isEmpty()
                ? pod.grace()
                : Duration.ofSeconds(state.attempts().stream()
                        .map(attempt -> attempt.annotation(Labels.GRACE))
                        .filter(seconds -> seconds.matches("\\d{1,9}"))
                        .mapToLong(Long::parseLong)
                        .max()
                        .orElse(0));
    }

    public boolean isResizing() {
        return containers.stream().anyMatch(container -> !container.resized().isEmpty());
    }

    public Instant started() {
        return last.getStartTime() != null
                ? Times.parse(last.getStartTime())
                : state.sandboxes().stream()
                        .map(Sandbox::created)
                        .min(Comparator.naturalOrder())
                        .orElse(now);
    }

    /** Whether all containers have ended, and none will start again. */
    public boolean isFinished() {
        boolean hasRun =
                containers.stream().anyMatch(container -> container.latest().isPresent());
        return NodePod.isTerminal(last)
                || with(PodContainer.Role.MAIN).allMatch(this::isDone)
                || with(PodContainer.Role.INIT).anyMatch(init -> hasFailed(init) && isDone(init))
                || (hasRun
                        && sandbox().isEmpty()
                        && Stream.concat(with(PodContainer.Role.INIT), with(PodContainer.Role.MAIN))
                                .allMatch(this::neverRestarts));
    }

    String policy() {
        return requireNonNullElse(pod.spec().getRestartPolicy(), "Always");
    }

    Stream<ContainerView> with(PodContainer.Role role) {
        return containers.stream().filter(container -> container.podContainer().is(role));
    }

    boolean isDone(ContainerView container) {
        return container.latestIs(attempt -> attempt.hasExited() && !container.restartsAfter(attempt, policy()));
    }

    /** The init container or sidecar that the later ones wait for. Each sandbox is initialised afresh. */
    Optional<ContainerView> blocker() {
        List<ContainerView> sequence = containers.stream()
                .filter(container -> !container.podContainer().is(PodContainer.Role.EPHEMERAL))
                .toList();
        return IntStream.range(0, sequence.size())
                .filter(i -> sequence.get(i).podContainer().isInitOrSidecar() && !hasPassed(sequence.get(i)))
                .filter(i -> sequence.stream().skip(i + 1L).noneMatch(this::ranHere))
                .mapToObj(sequence::get)
                .findFirst();
    }

    /** Whether the container's latest attempt was in the newest sandbox. */
    boolean ranHere(ContainerView container) {
        String here = state.sandboxes().stream().findFirst().map(Sandbox::id).orElse(ContainerView.FORGOTTEN);
        return container.latestIs(attempt -> attempt.sandboxId().equals(here));
    }

    private boolean neverRestarts(ContainerView container) {
        return container.podContainer().restartPolicyOr(policy()).equals("Never")
                && !container.latestIs(attempt -> attempt.hasExited()
                        && container
                                .podContainer()
                                .hasRuleToRestartAfter(attempt.exit().code()));
    }

    private boolean hasPassed(ContainerView container) {
        return container.podContainer().is(PodContainer.Role.SIDECAR)
                ? container.hasStarted()
                : ranHere(container) && container.hasSucceeded();
    }

    private static boolean hasFailed(ContainerView container) {
        return container.latestIs(attempt -> attempt.hasExited() && !attempt.succeeded());
    }
}
