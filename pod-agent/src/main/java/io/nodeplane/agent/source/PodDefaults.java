package io.nodeplane.agent.source;

import static io.nodeplane.document.Unset.or;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.EmptyDirVolumeSource;
import io.fabric8.kubernetes.api.model.HTTPGetAction;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.TCPSocketAction;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.ImageName;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fills in what the API server would. Defaults that every reader of a field knows by itself are left out. */
final class PodDefaults {
    private PodDefaults() {}

    static void apply(PodSpec spec) {
        spec.setRestartPolicy(or(spec.getRestartPolicy(), "Always"));
        spec.setDnsPolicy(or(spec.getDnsPolicy(), "ClusterFirst"));
        spec.setEnableServiceLinks(requireNonNullElse(spec.getEnableServiceLinks(), true));
        spec.setTerminationGracePeriodSeconds(requireNonNullElse(spec.getTerminationGracePeriodSeconds(), 30L));
        for (Volume volume : spec.getVolumes()) {
            if (Json.fieldsOf(volume).equals(List.of("name"))) {
                volume.setEmptyDir(new EmptyDirVolumeSource());
            }
        }
        Stream.concat(spec.getInitContainers().stream(), spec.getContainers().stream())
                .forEach(container -> apply(container, Boolean.TRUE.equals(spec.getHostNetwork())));
    }

    private static void apply(Container container, boolean hostNetwork) {
        boolean latest = ImageName.parse(container.getImage())
                .filter(ImageName::isLatest)
                .isPresent();
        container.setImagePullPolicy(or(container.getImagePullPolicy(), latest ? "Always" : "IfNotPresent"));
        container.setTerminationMessagePath(or(container.getTerminationMessagePath(), "/dev/termination-log"));
        container.setTerminationMessagePolicy(or(container.getTerminationMessagePolicy(), "File"));
        if (container.getResources() != null) {
            container
                    .getResources()
                    .getLimits()
                    .forEach(container.getResources().getRequests()::putIfAbsent);
        }
        for (ContainerPort port : container.getPorts()) {
            port.setProtocol(or(port.getProtocol(), "TCP"));
            if (hostNetwork && requireNonNullElse(port.getHostPort(), 0) == 0) {
                port.setHostPort(port.getContainerPort());
            }
        }
        Stream.of(container.getStartupProbe(), container.getLivenessProbe(), container.getReadinessProbe())
                .filter(Objects::nonNull)
                .forEach(PodDefaults::apply);
        Stream.ofNullable(container.getLifecycle())
                .flatMap(hooks -> Stream.of(hooks.getPostStart(), hooks.getPreStop()))
                .filter(Objects::nonNull)
                .forEach(hook -> numberPorts(hook.getHttpGet(), hook.getTcpSocket()));
    }

    /**
     * Turns numeric ports into numbers. The YAML reader leaves scalars as text, and a port field accepts text as a
     * name.
     */
    private static void numberPorts(@Nullable HTTPGetAction http, @Nullable TCPSocketAction tcp) {
        Stream.concat(
                        Stream.ofNullable(http).map(HTTPGetAction::getPort),
                        Stream.ofNullable(tcp).map(TCPSocketAction::getPort))
                .filter(port -> port != null && String.valueOf(port.getValue()).matches("\\d{1,5}"))
                .forEach(port -> port.setValue(Integer.valueOf(String.valueOf(port.getValue()))));
    }

    private static void apply(Probe probe) {
        numberPorts(probe.getHttpGet(), probe.getTcpSocket());
        probe.setTimeoutSeconds(positive(probe.getTimeoutSeconds(), 1));
        probe.setPeriodSeconds(positive(probe.getPeriodSeconds(), 10));
        probe.setSuccessThreshold(positive(probe.getSuccessThreshold(), 1));
        probe.setFailureThreshold(positive(probe.getFailureThreshold(), 3));
    }

    private static int positive(@Nullable Integer value, int fallback) {
        return value == null || value <= 0 ? fallback : value;
    }
}
