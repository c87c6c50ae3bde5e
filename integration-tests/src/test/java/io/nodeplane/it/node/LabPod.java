package io.nodeplane.it.node;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Kubectl;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A pod as the API shows it. Unless one is named, "the container" is the one called {@code main}. */
record LabPod(Recorder recorder, KubernetesClient api, Kubectl kubectl, String name) {
    private static final String MAIN = "main";

    /** Every version so far, oldest first. */
    List<Pod> history() {
        return recorder.versionsOf(kubectl.namespace(), name);
    }

    /** The newest version, which for a deleted pod is its last. */
    Pod now() {
        Wait.until(
                () -> "the pod " + name + " to exist",
                Patience.LIMIT,
                () -> !history().isEmpty());
        return history().getLast();
    }

    PodStatus status() {
        return now().getStatus();
    }

    String uid() {
        return now().getMetadata().getUid();
    }

    ContainerStatus container() {
        return container(MAIN);
    }

    ContainerStatus container(String container) {
        return containerOf(now(), container)
                .orElseThrow(() -> new AssertionError(name + " has no status for " + container));
    }

    /** As the runtime knows it. */
    String containerId() {
        return container().getContainerID().replace("containerd://", "");
    }

    /** As "True", or "False Reason". Empty if there is none. */
    String condition(String type) {
        return conditionOf(now(), type);
    }

    /** As "Type Reason: message". */
    List<String> events() {
        String uid = uid();
        return recorder.eventsIn(kubectl.namespace()).stream()
                .filter(event -> uid.equals(event.getInvolvedObject().getUid()))
                .map(LabPod::describe)
                .toList();
    }

    LabPod awaitReady() {
        return await("to be Ready", pod -> conditionOf(pod, "Ready").equals("True"));
    }

    LabPod awaitPhase(String phase) {
        return await("to be " + phase, pod -> phase.equals(pod.getStatus().getPhase()));
    }

    LabPod await(String what, Predicate<Pod> condition) {
        Wait.until(() -> name + " " + what, Patience.LIMIT, () -> condition.test(now()));
        return this;
    }

    /** The pod's first version in which the container waits for this reason, with all the fragments in its message. */
    Pod awaitWaiting(String container, String reason, String... fragments) {
        Predicate<ContainerStateWaiting> fits = waiting -> reason.equals(waiting.getReason())
                && Stream.of(fragments).allMatch(requireNonNullElse(waiting.getMessage(), "")::contains);
        Supplier<Optional<Pod>> first = () -> history().stream()
                .filter(pod -> containerOf(pod, container)
                        .map(status -> status.getState().getWaiting())
                        .filter(fits)
                        .isPresent())
                .findFirst();
        Wait.until(
                () -> name + "/" + container + " to show " + reason + " " + List.of(fragments),
                Patience.LIMIT,
                () -> first.get().isPresent());
        return first.get().orElseThrow();
    }

    /** Waits for an Event such as "Warning Failed" whose message has all the fragments. */
    void awaitEvent(String typeAndReason, String... fragments) {
        Wait.until(
                () -> "an Event " + typeAndReason + " " + List.of(fragments) + " about " + name,
                Patience.LIMIT,
                () -> events().stream()
                        .anyMatch(event -> event.startsWith(typeAndReason + ":")
                                && Stream.of(fragments).allMatch(event::contains)));
    }

    void awaitGone() {
        String uid = uid();
        Wait.until(
                () -> name + " to be gone",
                Patience.LIMIT,
                () -> recorder.podsIn(kubectl.namespace()).stream()
                        .noneMatch(pod -> pod.getMetadata().getUid().equals(uid)));
    }

    void delete() {
        api.pods().inNamespace(kubectl.namespace()).withName(name).delete();
    }

    /** As {@code kubectl delete --force} does, which waits for no node. */
    void deleteAtOnce() {
        api.pods()
                .inNamespace(kubectl.namespace())
                .withName(name)
                .withGracePeriod(0)
                .delete();
    }

    /** Makes a kubelet look at the pod now, and not at its next sync. */
    void touch() {
        kubectl.run("annotate", "--overwrite", "pod", name, "lab.test/touched=" + System.nanoTime());
    }

    /** Runs a script in the container. It stops at the first command that fails. */
    String sh(String script) {
        return sh(MAIN, script);
    }

    String sh(String container, String script) {
        return kubectl.run("exec", name, "--container=" + container, "--", "sh", "-ec", script)
                .stripTrailing();
    }

    /** The content of a file that the container writes once it has started, which may be after it is Ready. */
    String awaitFile(String file) {
        return sh("until [ -s %1$s ]; do sleep 0.1; done; cat %1$s".formatted(file));
    }

    String logs(String... flags) {
        return kubectl.run(
                Stream.concat(Stream.of("logs", name), Stream.of(flags)).toArray(String[]::new));
    }

    /** The STATUS column of {@code kubectl get pods}. */
    String statusColumn() {
        return kubectl.run("get", "pod", name, "--no-headers").split("\\s+", -1)[2];
    }

    static String conditionOf(Pod pod, String type) {
        return pod.getStatus().getConditions().stream()
                .filter(condition -> condition.getType().equals(type))
                .map(condition -> (condition.getStatus() + " " + requireNonNullElse(condition.getReason(), "")).strip())
                .collect(joining());
    }

    static String describe(Event event) {
        return event.getType() + " " + event.getReason() + ": " + event.getMessage();
    }

    static Optional<ContainerStatus> containerOf(Pod pod, String container) {
        PodStatus status = pod.getStatus();
        return Stream.of(
                        status.getInitContainerStatuses(),
                        status.getContainerStatuses(),
                        status.getEphemeralContainerStatuses())
                .flatMap(List::stream)
                .filter(candidate -> candidate.getName().equals(container))
                .findFirst();
    }
}
