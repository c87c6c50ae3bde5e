package io.nodeplane.agent.source;

import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarSource;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.admission.Sysctls;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of the API's validation on which the agent relies. Names, above all, become paths. */
record ManifestChecks(Document document) {
    private static final Pattern LABEL = Pattern.compile("[a-z\\d]([a-z\\d-]{0,61}[a-z\\d])?");
    private static final Pattern SUBDOMAIN = Pattern.compile("[a-z\\d]([a-z\\d.-]{0,251}[a-z\\d])?");
    private static final String NAME_RULE = "must be lower-case letters, digits and dashes";
    private static final Set<String> API_VOLUME_FIELDS =
            Set.of("configMap", "secret", "persistentVolumeClaim", "ephemeral", "csi");
    private static final String NO_API = "a static pod cannot refer to an API object";

    /**
     * A pod that admission would refuse counts as broken too, or an edit would replace a running pod by one that cannot
     * run.
     */
    static void check(Document document, NodePod pod, List<String> unsafeSysctls) throws DocumentException {
        new ManifestChecks(document).pod(pod);
        List<String> unsupported = UnsupportedFields.in(pod, RuntimeFeatures.ALL);
        document.require(unsupported.isEmpty(), "", UnsupportedFields.explain(unsupported));
        Optional<String> sysctl = Sysctls.objection(pod, unsafeSysctls);
        document.require(sysctl.isEmpty(), "spec.securityContext.sysctls", sysctl.orElse(""));
    }

    private void pod(NodePod pod) throws DocumentException {
        PodSpec spec = pod.spec();
        require(SUBDOMAIN.matcher(pod.name()).matches(), "metadata.name", NAME_RULE);
        require(isLabel(pod.namespace()), "metadata.namespace", NAME_RULE);
        require(spec.getHostname() == null || isLabel(spec.getHostname()), "spec.hostname", NAME_RULE);
        require(spec.getSubdomain() == null || isLabel(spec.getSubdomain()), "spec.subdomain", NAME_RULE);
        require(!spec.getContainers().isEmpty(), "spec.containers", "a Pod needs at least one");
        require(spec.getEphemeralContainers().isEmpty(), "spec.ephemeralContainers", "a static pod cannot have any");
        oneOf("spec.restartPolicy", "Always", "OnFailure", "Never");
        oneOf("spec.dnsPolicy", "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None");
        require(document.text("spec.serviceAccountName").isEmpty(), "spec.serviceAccountName", NO_API);
        require(spec.getImagePullSecrets().isEmpty(), "spec.imagePullSecrets", NO_API);
        require(
                pod.security().getSysctls().stream()
                        .allMatch(sysctl -> sysctl.getName() != null && sysctl.getValue() != null),
                "spec.securityContext.sysctls",
                "each needs a name and a value");
        Set<String> volumes = new HashSet<>();
        for (Volume volume : spec.getVolumes()) {
            String path = "spec.volumes." + volumes.size();
            uniqueName(volume.getName(), path, volumes);
            for (String type : Json.fieldsOf(volume)) {
                require(!API_VOLUME_FIELDS.contains(type), path + "." + type, NO_API);
            }
            boolean onlyDownward = Stream.ofNullable(volume.getProjected())
                    .flatMap(projected -> projected.getSources().stream())
                    .flatMap(source -> Json.fieldsOf(source).stream())
                    .allMatch("downwardAPI"::equals);
            require(onlyDownward, path + ".projected", NO_API);
        }
        Set<String> names = new HashSet<>();
        for (PodContainer podContainer : pod.containers()) {
            int inits = spec.getInitContainers().size();
            String path = podContainer.isInitOrSidecar()
                    ? "spec.initContainers." + names.size()
                    : "spec.containers." + (names.size() - inits);
            uniqueName(podContainer.name(), path, names);
            container(podContainer, path, volumes);
        }
    }

    private void container(PodContainer podContainer, String path, Set<String> volumes) throws DocumentException {
        Container spec = podContainer.spec();
        require(!document.text(path + ".image").isEmpty(), path + ".image", "is missing");
        oneOf(path + ".imagePullPolicy", "Always", "IfNotPresent", "Never");
        require(spec.getEnvFrom().isEmpty(), path + ".envFrom", NO_API);
        for (EnvVar variable : spec.getEnv()) {
            EnvVarSource from = requireNonNullElseGet(variable.getValueFrom(), EnvVarSource::new);
            require(variable.getName() != null, path + ".env", "a variable has no name");
            require(from.getConfigMapKeyRef() == null && from.getSecretKeyRef() == null, path + ".env", NO_API);
        }
        for (VolumeMount mount : spec.getVolumeMounts()) {
            String volume = mount.getName();
            require(volumes.contains(volume), path + ".volumeMounts", "there is no volume named " + volume);
            require(mount.getMountPath() != null, path + ".volumeMounts", "mountPath is missing");
        }
        for (int i = 0; i < spec.getPorts().size(); i++) {
            Integer port = spec.getPorts().get(i).getContainerPort();
            require(port != null, path + ".ports." + i, "containerPort is missing");
            oneOf(path + ".ports." + i + ".protocol", "TCP", "UDP", "SCTP");
        }
        try {
            var _ = podContainer.resources();
        } catch (IllegalArgumentException | ArithmeticException _) {
            throw document.problem(path + ".resources", "holds a value that is not a quantity such as 100m or 64Mi");
        }
    }

    private static boolean isLabel(@Nullable String name) {
        return name != null && LABEL.matcher(name).matches();
    }

    private void uniqueName(String name, String path, Set<String> taken) throws DocumentException {
        require(isLabel(name) && taken.add(name), path + ".name", NAME_RULE + ", and unique");
    }

    private void oneOf(String path, String... choices) throws DocumentException {
        String value = document.text(path);
        require(value.isEmpty() || List.of(choices).contains(value), path, "must be one of " + List.of(choices));
    }

    private void require(boolean holds, String path, String problem) throws DocumentException {
        document.require(holds, path, problem);
    }
}
