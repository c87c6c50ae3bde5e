package io.nodeplane.agent.projection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.fabric8.kubernetes.api.model.ConfigMapProjection;
import io.fabric8.kubernetes.api.model.ConfigMapVolumeSource;
import io.fabric8.kubernetes.api.model.DownwardAPIProjection;
import io.fabric8.kubernetes.api.model.DownwardAPIVolumeFile;
import io.fabric8.kubernetes.api.model.DownwardAPIVolumeSource;
import io.fabric8.kubernetes.api.model.KeyToPath;
import io.fabric8.kubernetes.api.model.ProjectedVolumeSource;
import io.fabric8.kubernetes.api.model.SecretProjection;
import io.fabric8.kubernetes.api.model.SecretVolumeSource;
import io.fabric8.kubernetes.api.model.ServiceAccountTokenProjection;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeProjection;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A volume whose files come from the API. The three simple kinds are projected volumes with one source. */
public record Projection(String plugin, int defaultMode, List<VolumeProjection> sources) {
    private static final int OWNER_ONLY = 0600;

    /** What the files are made of. */
    public record Inputs(DownwardApi self, ConfigData configData, TokenCache tokens) {}

    public static Optional<Projection> of(Volume volume) {
        VolumeProjection only = new VolumeProjection();
        if (volume.getConfigMap() != null) {
            ConfigMapVolumeSource map = volume.getConfigMap();
            only.setConfigMap(Json.copy(map, ConfigMapProjection.class));
            return of("configmap", map.getDefaultMode(), List.of(only));
        }
        if (volume.getSecret() != null) {
            SecretVolumeSource secret = volume.getSecret();
            only.setSecret(new SecretProjection());
            only.getSecret().setName(secret.getSecretName());
            only.getSecret().setItems(secret.getItems());
            only.getSecret().setOptional(secret.getOptional());
            return of("secret", secret.getDefaultMode(), List.of(only));
        }
        if (volume.getDownwardAPI() != null) {
            DownwardAPIVolumeSource downward = volume.getDownwardAPI();
            only.setDownwardAPI(new DownwardAPIProjection(downward.getItems()));
            return of("downward-api", downward.getDefaultMode(), List.of(only));
        }
        ProjectedVolumeSource projected = volume.getProjected();
        return projected != null
                ? of("projected", projected.getDefaultMode(), projected.getSources())
                : Optional.empty();
    }

    private static Optional<Projection> of(String plugin, @Nullable Integer mode, List<VolumeProjection> sources) {
        return Optional.of(new Projection(plugin, requireNonNullElse(mode, 0644), sources));
    }

    /** Whether the volume may hold secrets, and so must never be written to a disk. */
    public boolean staysInMemory() {
        return !plugin.equals("configmap");
    }

    public ProjectedFiles content(Inputs inputs) throws IOException, InterruptedException {
        ProjectedFiles content = new ProjectedFiles();
        for (VolumeProjection source : sources) {
            if (source.getConfigMap() != null) {
                ConfigMapProjection map = source.getConfigMap();
                var data = inputs.configData().get(ConfigData.Kind.CONFIG_MAP, map.getName(), map.getOptional());
                addKeys(
                        content,
                        data,
                        map.getItems(),
                        map.getOptional(),
                        "configmap references non-existent config key: ");
            }
            if (source.getSecret() != null) {
                SecretProjection secret = source.getSecret();
                var data = inputs.configData().get(ConfigData.Kind.SECRET, secret.getName(), secret.getOptional());
                addKeys(content, data, secret.getItems(), secret.getOptional(), "references non-existent secret key: ");
            }
            if (source.getDownwardAPI() != null) {
                DownwardAPIProjection downward = source.getDownwardAPI();
                for (DownwardAPIVolumeFile item : downward.getItems()) {
                    String text = item.getFieldRef() != null
                            ? inputs.self().field(item.getFieldRef())
                            : inputs.self().resource(item.getResourceFieldRef(), "");
                    content.add(
                            item.getPath(), text.getBytes(UTF_8), requireNonNullElse(item.getMode(), defaultMode), 0);
                }
            }
            if (source.getServiceAccountToken() != null) {
                ServiceAccountTokenProjection token = source.getServiceAccountToken();
                NodePod pod = inputs.self().pod();
                Optional<Long> user = soleUser(pod);
                int mode = user.isPresent() || pod.security().getFsGroup() != null ? OWNER_ONLY : defaultMode;
                byte[] bytes = inputs.tokens().get(pod, token).text().getBytes(UTF_8);
                content.add(token.getPath(), bytes, mode, user.orElse(0L).intValue());
            }
        }
        return content;
    }

    private void addKeys(
            ProjectedFiles content,
            ConfigData.Data payload,
            List<KeyToPath> items,
            @Nullable Boolean optional,
            String complaint)
            throws IOException {
        if (items.isEmpty()) {
            for (Map.Entry<String, byte[]> key : payload.files().entrySet()) {
                content.add(key.getKey(), key.getValue(), defaultMode, 0);
            }
        }
        for (KeyToPath item : items) {
            byte[] bytes = payload.files().get(item.getKey());
            if (bytes != null) {
                content.add(item.getPath(), bytes, requireNonNullElse(item.getMode(), defaultMode), 0);
            } else if (!Boolean.TRUE.equals(optional)) {
                throw new IOException(complaint + item.getKey());
            }
        }
    }

    /** The {@code runAsUser} of all containers, if they have the same one. */
    private static Optional<Long> soleUser(NodePod pod) {
        Set<Optional<Long>> users = pod.regularContainers()
                .map(podContainer -> Optional.ofNullable(podContainer.security().getRunAsUser())
                        .or(() -> Optional.ofNullable(pod.security().getRunAsUser())))
                .collect(toSet());
        return users.size() == 1 ? users.iterator().next() : Optional.empty();
    }
}
