package io.nodeplane.agent.projection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ConfigMapEnvSource;
import io.fabric8.kubernetes.api.model.ConfigMapKeySelector;
import io.fabric8.kubernetes.api.model.EnvFromSource;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarSource;
import io.fabric8.kubernetes.api.model.SecretEnvSource;
import io.fabric8.kubernetes.api.model.SecretKeySelector;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.spec.PodContainer;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A container's environment variables. A later one overrides an earlier one, and Service variables override none. */
public record Environment(DownwardApi self, ConfigData configData, Collection<ServiceLink> services) {
    public Map<String, String> of(PodContainer podContainer) throws IOException, InterruptedException {
        Map<String, String> variables = new LinkedHashMap<>(ServiceLink.variablesFor(self.pod(), services));
        for (EnvFromSource source : podContainer.spec().getEnvFrom()) {
            ConfigMapEnvSource map = source.getConfigMapRef();
            SecretEnvSource secret = source.getSecretRef();
            ConfigData.Data payload = map != null
                    ? configData.get(ConfigData.Kind.CONFIG_MAP, map.getName(), map.getOptional())
                    : configData.get(ConfigData.Kind.SECRET, secret.getName(), secret.getOptional());
            for (String key : payload.text()) {
                variables.put(requireNonNullElse(source.getPrefix(), "") + key, textOf(payload, key));
            }
        }
        for (EnvVar variable : podContainer.spec().getEnv()) {
            Optional<String> value = variable.getValueFrom() == null
                    ? Optional.of(Expansion.expand(requireNonNullElse(variable.getValue(), ""), variables))
                    : resolve(variable.getValueFrom(), podContainer);
            value.ifPresent(text -> variables.put(variable.getName(), text));
        }
        return variables;
    }

    private Optional<String> resolve(EnvVarSource source, PodContainer podContainer)
            throws IOException, InterruptedException {
        if (source.getConfigMapKeyRef() != null) {
            ConfigMapKeySelector map = source.getConfigMapKeyRef();
            return key(ConfigData.Kind.CONFIG_MAP, map.getName(), map.getKey(), map.getOptional());
        }
        if (source.getSecretKeyRef() != null) {
            SecretKeySelector secret = source.getSecretKeyRef();
            return key(ConfigData.Kind.SECRET, secret.getName(), secret.getKey(), secret.getOptional());
        }
        return Optional.of(
                source.getFieldRef() != null
                        ? self.field(source.getFieldRef())
                        : self.resource(source.getResourceFieldRef(), podContainer.name()));
    }

    private Optional<String> key(ConfigData.Kind kind, String name, String key, @Nullable Boolean optional)
            throws IOException, InterruptedException {
        ConfigData.Data payload = configData.get(kind, name, optional);
        if (payload.text().contains(key)) {
            return Optional.of(textOf(payload, key));
        }
        if (Boolean.TRUE.equals(optional)) {
            return Optional.empty();
        }
        throw new IOException(
                "couldn't find key " + key + " in " + (kind == ConfigData.Kind.SECRET ? "Secret " : "ConfigMap ")
                        + self.pod().namespace() + "/" + name);
    }

    /** Refuses data that is not text. The runtime would quote the value in its error, and so in the pod's status. */
    private static String textOf(ConfigData.Data payload, String key) throws IOException {
        byte[] bytes = requireNonNull(payload.files().get(key));
        String text = new String(bytes, UTF_8);
        if (text.contains("\0") || !Arrays.equals(bytes, text.getBytes(UTF_8))) {
            throw new IOException("key " + key + " is not text, so it cannot be a variable; mount it as a file");
        }
        return text;
    }
}
