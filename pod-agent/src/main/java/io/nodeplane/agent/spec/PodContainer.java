package io.nodeplane.agent.spec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerRestartRule;
import io.fabric8.kubernetes.api.model.Lifecycle;
import io.fabric8.kubernetes.api.model.SecurityContext;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeDevice;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import java.util.stream.Stream;

/**
 * One container of a pod's spec.
 *
 * @param target for an ephemeral container, the one whose processes it sees; otherwise empty
 */
public record PodContainer(Container spec, Role role, String target) {
    /** A sidecar is an init container that keeps running. */
    public enum Role {
        INIT,
        SIDECAR,
        MAIN,
        EPHEMERAL
    }

    public String name() {
        return spec.getName();
    }

    public boolean is(Role other) {
        return role == other;
    }

    public boolean isInitOrSidecar() {
        return role == Role.INIT || role == Role.SIDECAR;
    }

    /** Whether the pod's readiness depends on this container. */
    public boolean serves() {
        return role == Role.MAIN || role == Role.SIDECAR;
    }

    /** As a file system, or as a block device. */
    public boolean mounts(Volume volume) {
        return Stream.concat(
                        spec.getVolumeMounts().stream().map(VolumeMount::getName),
                        spec.getVolumeDevices().stream().map(VolumeDevice::getName))
                .anyMatch(volume.getName()::equals);
    }

    /** The container's own restart policy, if it has one. */
    public String restartPolicyOr(String podPolicy) {
        return requireNonNullElse(spec.getRestartPolicy(), podPolicy);
    }

    /** A rule comes before any restart policy. */
    public boolean hasRuleToRestartAfter(int exitCode) {
        return spec.getRestartPolicyRules().stream()
                .map(ContainerRestartRule::getExitCodes)
                .anyMatch(codes ->
                        codes != null && codes.getValues().contains(exitCode) == "In".equals(codes.getOperator()));
    }

    public Resources resources() {
        return Resources.of(spec.getResources());
    }

    public ResourceList requests() {
        return resources().requests();
    }

    public SecurityContext security() {
        return requireNonNullElseGet(spec.getSecurityContext(), SecurityContext::new);
    }

    public Lifecycle hooks() {
        return requireNonNullElseGet(spec.getLifecycle(), Lifecycle::new);
    }

    /** The {@code fieldPath} by which an Event refers to this container. */
    public String fieldPath() {
        String list = switch (role) {
            case INIT, SIDECAR -> "initContainers";
            case MAIN -> "containers";
            case EPHEMERAL -> "ephemeralContainers";
        };
        return "spec." + list + "{" + name() + "}";
    }

    /**
     * Changes when the container must be replaced. It equals the kubelet's value, so that handing a node from one to
     * the other restarts nothing.
     */
    public String hash() {
        String json = "{\"image\":" + Json.write(spec.getImage()) + ",\"name\":" + Json.write(name()) + "}";
        return Integer.toHexString(GoDump.hash(GoDump.ofBytes(json.getBytes(UTF_8))));
    }
}
