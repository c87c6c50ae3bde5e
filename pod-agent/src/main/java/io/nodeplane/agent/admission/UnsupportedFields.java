package io.nodeplane.agent.admission;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeProjection;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the fields that a pod sets and the agent does not support. Ignoring them would cost security or data. */
public final class UnsupportedFields {
    private static final Set<String> VOLUME_FIELDS = Set.of(
            "name",
            "emptyDir",
            "hostPath",
            "configMap",
            "secret",
            "downwardAPI",
            "projected",
            "persistentVolumeClaim",
            "ephemeral",
            "nfs",
            "csi");
    private static final Set<String> PROJECTIONS = Set.of("configMap", "secret", "downwardAPI", "serviceAccountToken");

    private static final String WITH_THIS_RUNTIME = " with this container runtime";
    private static final Set<Object> EMPTY = Set.of("", List.of(), Map.of());

    private final List<String> found = new ArrayList<>();

    private final RuntimeFeatures runtime;

    private UnsupportedFields(RuntimeFeatures runtime) {
        this.runtime = runtime;
    }

    /** Leaves out ephemeral containers, which come later and must not end the pod. */
    public static List<String> in(NodePod pod, RuntimeFeatures runtime) {
        UnsupportedFields search = new UnsupportedFields(runtime);
        PodSpec spec = pod.spec();
        search.note(
                Boolean.FALSE.equals(spec.getHostUsers())
                        && !runtime.mayOffer(pod, RuntimeFeatures.Handler::userNamespaces),
                "spec.hostUsers: false" + WITH_THIS_RUNTIME);
        search.note(!spec.getResourceClaims().isEmpty(), "spec.resourceClaims");
        search.note(spec.getHostnameOverride() != null, "spec.hostnameOverride");
        search.note(
                "Strict".equals(pod.security().getSupplementalGroupsPolicy()) && !runtime.supplementalGroupsPolicy(),
                "spec.securityContext.supplementalGroupsPolicy: Strict" + WITH_THIS_RUNTIME);
        search.unknown("spec", spec.getAdditionalProperties());
        search.unknown("spec.securityContext", pod.security().getAdditionalProperties());

        spec.getVolumes().stream().filter(pod::needs).forEach(search::volume);
        pod.regularContainers().forEach(podContainer -> search.container(pod, podContainer));
        return search.found;
    }

    public static List<String> in(NodePod pod, PodContainer podContainer, RuntimeFeatures runtime) {
        UnsupportedFields search = new UnsupportedFields(runtime);
        search.container(pod, podContainer);
        pod.spec().getVolumes().stream().filter(podContainer::mounts).forEach(search::volume);
        return search.found;
    }

    public static List<String> in(Volume volume) {
        UnsupportedFields search = new UnsupportedFields(RuntimeFeatures.NONE);
        search.volume(volume);
        return search.found;
    }

    public static String explain(List<String> fields) {
        return "this node's agent does not support " + String.join(", ", fields);
    }

    private void volume(Volume volume) {
        String path = "spec.volumes{" + volume.getName() + "}.";
        Json.fieldsOf(volume).forEach(type -> note(!VOLUME_FIELDS.contains(type), path + type));
        if (volume.getProjected() != null) {
            for (VolumeProjection source : volume.getProjected().getSources()) {
                Json.fieldsOf(source).forEach(type -> note(!PROJECTIONS.contains(type), path + "projected." + type));
            }
        }
        if (volume.getEmptyDir() != null) {
            String medium = requireNonNullElse(volume.getEmptyDir().getMedium(), "");
            note(!medium.matches("|Memory|HugePages(-\\d+[KMG]i)?"), path + "emptyDir.medium: " + medium);
        }
    }

    private void container(NodePod pod, PodContainer podContainer) {
        Container spec = podContainer.spec();
        String path = podContainer.fieldPath();
        spec.getRestartPolicyRules()
                .forEach(rule -> note(
                        !"Restart".equals(rule.getAction()), path + ".restartPolicyRules.action: " + rule.getAction()));
        note(podContainer.hooks().getStopSignal() != null, path + ".lifecycle.stopSignal");
        note(
                "Unmasked".equals(podContainer.security().getProcMount())
                        && !Boolean.FALSE.equals(pod.spec().getHostUsers()),
                path + ".securityContext.procMount: Unmasked");
        unknown(path + ".securityContext", podContainer.security().getAdditionalProperties());
        if (!podContainer.is(PodContainer.Role.EPHEMERAL)) {
            unknown(path, spec.getAdditionalProperties());
        }
        for (VolumeMount mount : spec.getVolumeMounts()) {
            note(
                    "Enabled".equals(mount.getRecursiveReadOnly())
                            && !runtime.mayOffer(pod, RuntimeFeatures.Handler::recursiveReadOnlyMounts),
                    path + ".volumeMounts.recursiveReadOnly: Enabled" + WITH_THIS_RUNTIME);
            note(!mount.getBindMountOptions().isEmpty(), path + ".volumeMounts.bindMountOptions");
            unknown(path + ".volumeMounts", mount.getAdditionalProperties());
        }
        for (EnvVar variable : spec.getEnv()) {
            var source = variable.getValueFrom();
            note(source != null && source.getFileKeyRef() != null, path + ".env.valueFrom.fileKeyRef");
        }
    }

    /** Reports fields from a newer API version. An empty field asks for nothing, and is ignored. */
    private void unknown(String path, Map<String, Object> fields) {
        fields.forEach((field, value) -> note(value != null && !EMPTY.contains(value), path + "." + field));
    }

    private void note(boolean present, String field) {
        if (present) {
            found.add(field);
        }
    }
}
