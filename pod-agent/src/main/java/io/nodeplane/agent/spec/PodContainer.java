package io.nodeplane.agent.spec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Lifecycle;
import io.fabric8.kubernetes.api.model.SecurityContext;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.json.Json;
import java.util.StringJoiner;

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

    public boolean mounts(Volume volume) {
        return spec.getVolumeMounts().stream()
                .anyMatch(mount -> volume.getName().equals(mount.getName()));
    }

    public Resources resources() {
        return Resources.of(spec.getResources());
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
     * the other restarts nothing: FNV-1a over Go's dump of the bytes of a JSON object.
     */
    public String hash() {
        StringJoiner dump = new StringJoiner(" ", "([]uint8)[", "]");
        for (byte each : ("{\"image\":" + Json.write(spec.getImage()) + ",\"name\":" + Json.write(name()) + "}")
                .getBytes(UTF_8)) {
            dump.add(Integer.toString(Byte.toUnsignedInt(each)));
        }
        return Integer.toHexString(
                dump.toString().chars().reduce(0x811c9dc5, (hash, next) -> (hash ^ next) * 0x01000193));
    }
}
