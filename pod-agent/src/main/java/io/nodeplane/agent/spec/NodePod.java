package io.nodeplane.agent.spec;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.EphemeralContainer;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSecurityContext;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.json.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A pod that a source wants on this node.
 *
 * @param containers init containers and sidecars in their order, then the main containers, then the ephemeral ones
 * @param firstReleaseUid the UID that the first release gave this static pod, if it differs
 */
public record NodePod(Pod object, Origin origin, List<PodContainer> containers, Optional<String> firstReleaseUid) {
    public static final String HASH_ANNOTATION = "kubernetes.io/config.hash";
    public static final String MIRROR_ANNOTATION = "kubernetes.io/config.mirror";
    public static final int LOWEST_CRITICAL_PRIORITY = 2_000_000_000;

    public static NodePod of(Pod object, Origin origin) {
        List<PodContainer> containers = new ArrayList<>();
        for (Container init : object.getSpec().getInitContainers()) {
            containers.add(new PodContainer(
                    init,
                    "Always".equals(init.getRestartPolicy()) ? PodContainer.Role.SIDECAR : PodContainer.Role.INIT,
                    ""));
        }
        for (Container main : object.getSpec().getContainers()) {
            containers.add(new PodContainer(main, PodContainer.Role.MAIN, ""));
        }
        for (EphemeralContainer guest : object.getSpec().getEphemeralContainers()) {
            containers.add(new PodContainer(
                    Json.copy(guest, Container.class),
                    PodContainer.Role.EPHEMERAL,
                    requireNonNullElse(guest.getTargetContainerName(), "")));
        }
        return new NodePod(object, origin, List.copyOf(containers), Optional.empty());
    }

    public NodePod formerlyKnownAs(String uid) {
        return new NodePod(object, origin, containers, Optional.of(uid).filter(other -> !other.equals(uid())));
    }

    /** The same static pod under another UID. */
    public NodePod withUid(String uid) {
        Pod copy = Json.copy(object, Pod.class);
        copy.getMetadata().setUid(uid);
        copy.getMetadata().getAnnotations().put(HASH_ANNOTATION, uid);
        return of(copy, origin);
    }

    /** A placeholder for an orphaned pod, so that its leftovers can be removed like any other pod's. */
    public static NodePod orphan(String uid, String namespace, String name) {
        Pod object = new Pod();
        object.setMetadata(new ObjectMeta());
        object.getMetadata().setUid(uid);
        object.getMetadata().setNamespace(namespace);
        object.getMetadata().setName(name);
        object.setSpec(new PodSpec());

        return of(object, Origin.API);
    }

    public String uid() {
        return metadata().getUid();
    }

    public String name() {
        return metadata().getName();
    }

    public String namespace() {
        return metadata().getNamespace();
    }

    public ObjectMeta metadata() {
        return object.getMetadata();
    }

    public PodSpec spec() {
        return object.getSpec();
    }

    public PodStatus status() {
        return requireNonNullElseGet(object.getStatus(), PodStatus::new);
    }

    public PodSecurityContext security() {
        return requireNonNullElseGet(spec().getSecurityContext(), PodSecurityContext::new);
    }

    public Optional<PodContainer> container(String name) {
        return containers.stream()
                .filter(podContainer -> podContainer.name().equals(name))
                .findFirst();
    }

    public Stream<PodContainer> containers(PodContainer.Role role) {
        return containers.stream().filter(podContainer -> podContainer.is(role));
    }

    /** All containers but the ephemeral ones, which are added later and change nothing about the pod. */
    public Stream<PodContainer> regularContainers() {
        return containers.stream().filter(podContainer -> !podContainer.is(PodContainer.Role.EPHEMERAL));
    }

    /** The volumes that some container mounts. The others have no effect. */
    public Stream<Volume> mountedVolumes() {
        return spec().getVolumes().stream()
                .filter(volume -> containers.stream().anyMatch(podContainer -> podContainer.mounts(volume)));
    }

    /** Whether a container other than an ephemeral one mounts the volume. */
    public boolean needs(Volume volume) {
        return regularContainers().anyMatch(podContainer -> podContainer.mounts(volume));
    }

    /** The ports of the containers that keep running: main containers and sidecars. */
    public Stream<ContainerPort> ports() {
        return containers.stream()
                .filter(PodContainer::serves)
                .flatMap(podContainer -> podContainer.spec().getPorts().stream());
    }

    /** Whether both pods would give a downward API volume the same content. */
    public boolean readsTheSameAs(NodePod other) {
        return metadata().getLabels().equals(other.metadata().getLabels())
                && metadata().getAnnotations().equals(other.metadata().getAnnotations())
                && spec().equals(other.spec());
    }

    public boolean isStatic() {
        return origin != Origin.API;
    }

    public boolean isMirror() {
        return metadata().getAnnotations().containsKey(MIRROR_ANNOTATION);
    }

    public boolean usesHostNetwork() {
        return Boolean.TRUE.equals(spec().getHostNetwork());
    }

    public int priority() {
        return requireNonNullElse(spec().getPriority(), 0);
    }

    /** A critical pod is never evicted, and takes the place of others if it does not fit. */
    public boolean isCritical() {
        return isStatic() || priority() >= LOWEST_CRITICAL_PRIORITY;
    }

    public boolean isDeleted() {
        return metadata().getDeletionTimestamp() != null;
    }

    public Duration grace() {
        return Duration.ofSeconds(Math.min(
                Integer.MAX_VALUE,
                requireNonNullElse(
                        metadata().getDeletionGracePeriodSeconds(),
                        requireNonNullElse(spec().getTerminationGracePeriodSeconds(), 30L))));
    }

    public static boolean isTerminal(PodStatus status) {
        return "Succeeded".equals(status.getPhase()) || "Failed".equals(status.getPhase());
    }

    public static Optional<ContainerStatus> statusOf(String container, PodStatus status) {
        return Stream.of(
                        status.getInitContainerStatuses(),
                        status.getContainerStatuses(),
                        status.getEphemeralContainerStatuses())
                .flatMap(List::stream)
                .filter(each -> each.getName().equals(container))
                .findFirst();
    }

    /** Empty unless the container is waiting. */
    public static Optional<String> waitingReason(String container, PodStatus status) {
        return statusOf(container, status)
                .map(ContainerStatus::getState)
                .map(ContainerState::getWaiting)
                .map(ContainerStateWaiting::getReason);
    }

    /** How the kubelet's messages name a pod: {@code web_default(UID)}. */
    public String describe() {
        return name() + "_" + namespace() + "(" + uid() + ")";
    }

    /** Such as {@code default/web}. */
    @Override
    public String toString() {
        return name().isEmpty() ? uid() : namespace() + "/" + name();
    }
}
