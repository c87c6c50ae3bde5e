package io.nodeplane.simulated;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateRunning;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Puts a simulated pod's state into the API's words. */
final class Statuses {
    private Statuses() {}

    static PodStatus of(Pod pod, Script.State state, boolean ready, List<String> ips) {
        PodStatus status = new PodStatus();
        status.setPhase(
                switch (state) {
                    case Script.State.Starting() -> "Pending";
                    case Script.State.Exited exited
                    when exited.forGood() -> exited.exitCode() == 0 ? "Succeeded" : "Failed";
                    case Script.State.Exited _, Script.State.Running _ -> "Running";
                });
        status.setPodIPs(ips.stream().map(PodIP::new).toList());
        status.setContainerStatuses(pod.getSpec().getContainers().stream()
                .map(container -> container(pod, container, state, ready))
                .toList());
        status.setInitContainerStatuses(pod.getSpec().getInitContainers().stream()
                .map(container -> container(
                        pod,
                        container,
                        "Always".equals(container.getRestartPolicy()) ? state : asInitContainer(state),
                        true))
                .toList());
        return status;
    }

    /** An init container succeeds in no time, just as the others start. */
    private static Script.State asInitContainer(Script.State state) {
        return switch (state) {
            case Script.State.Starting() -> state;
            case Script.State.Running running -> new Script.State.Exited(running.since(), running.since(), 0, 0, true);
            case Script.State.Exited exited -> new Script.State.Exited(exited.started(), exited.started(), 0, 0, true);
        };
    }

    private static ContainerStatus container(Pod pod, Container container, Script.State state, boolean ready) {
        ContainerStatus status = new ContainerStatus();
        status.setName(container.getName());
        status.setContainerID("simulated://" + pod.getMetadata().getUid() + "-" + container.getName());
        status.setReady(ready);
        switch (state) {
            case Script.State.Starting() -> {}
            case Script.State.Running(Instant since, int restarts) -> {
                status.setState(new ContainerState(new ContainerStateRunning(stamp(since)), null, null));
                status.setRestartCount(restarts);
            }
            case Script.State.Exited exited -> {
                ContainerState ended = new ContainerState(null, terminated(exited), null);
                status.setState(
                        exited.forGood()
                                ? ended
                                : new ContainerState(null, null, new ContainerStateWaiting(null, "CrashLoopBackOff")));
                status.setLastState(exited.forGood() ? null : ended);
                status.setRestartCount(exited.restarts());
            }
        }
        return status;
    }

    private static ContainerStateTerminated terminated(Script.State.Exited exited) {
        ContainerStateTerminated terminated = new ContainerStateTerminated();
        terminated.setExitCode(exited.exitCode());
        terminated.setReason(exited.exitCode() == 0 ? "Completed" : "Error");
        terminated.setStartedAt(stamp(exited.started()));
        terminated.setFinishedAt(stamp(exited.ended()));
        return terminated;
    }

    private static String stamp(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
