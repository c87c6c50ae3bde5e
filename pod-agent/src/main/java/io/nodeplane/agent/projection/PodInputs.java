package io.nodeplane.agent.projection;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.provider.ProviderException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Resolves one pod's variables and projected files for a provider. It watches nothing until it is first asked. */
public final class PodInputs {
    /** Tokens are renewed by the provider's next read, which it may put off. */
    private static final Duration BETWEEN_REMINDERS = Duration.ofSeconds(10);

    /** What all pods of a Node share. */
    public record Sources(
            Optional<ApiClient> api,
            ConfigDataWatches watches,
            Supplier<Collection<ServiceLink>> services,
            Supplier<List<String>> hostIps,
            Supplier<ResourceList> allocatable,
            InstantSource clock) {}

    private final Sources sources;
    private final ConfigDataWatches.Subscription configData;
    private final TokenCache tokens;
    private volatile Optional<Instant> renewal = Optional.empty();

    /** The listener hears when a ConfigMap or Secret that was read has changed, and must not block. */
    public PodInputs(Sources sources, String namespace, Runnable listener) {
        this.sources = sources;
        this.configData = sources.watches().subscribe(namespace, listener);
        this.tokens = new TokenCache(sources.api(), sources.clock());
    }

    public Container resolve(NodePod pod, String name, List<String> podIps) throws IOException, InterruptedException {
        PodContainer container = pod.container(name)
                .orElseThrow(() -> ProviderException.rejected("pod " + pod + " has no container " + name));
        Map<String, String> variables = new Environment(
                        self(pod, podIps), configData, sources.services().get())
                .of(container);
        Container resolved = Json.copy(container.spec(), Container.class);
        resolved.setEnvFrom(new ArrayList<>());
        resolved.setEnv(new ArrayList<>());
        variables.forEach((key, value) -> resolved.getEnv().add(new EnvVar(key, value, null)));
        resolved.setCommand(Expansion.expand(resolved.getCommand(), variables));
        resolved.setArgs(Expansion.expand(resolved.getArgs(), variables));
        return resolved;
    }

    public synchronized Map<String, byte[]> files(NodePod pod, String name) throws IOException, InterruptedException {
        Volume volume = pod.spec().getVolumes().stream()
                .filter(each ->
                        each.getName().equals(name) && Projection.of(each).isPresent())
                .findFirst()
                .orElseThrow(() -> ProviderException.rejected(
                        "pod " + pod + " has no volume " + name + " whose files come from the API"));
        List<String> unsupported = UnsupportedFields.in(volume);
        if (!unsupported.isEmpty()) {
            throw ProviderException.unsupported(UnsupportedFields.explain(unsupported));
        }
        Map<String, byte[]> files = new TreeMap<>();
        Projection.of(volume)
                .orElseThrow()
                .content(new Projection.Inputs(self(pod, List.of()), configData, tokens))
                .files()
                .forEach((path, file) -> files.put(path, Base64.getDecoder().decode(file.base64())));
        renewal = Optional.of(tokens.untilRenewal())
                .filter(left -> !left.equals(Loop.WHEN_WOKEN))
                .map(sources.clock().instant()::plus);
        return files;
    }

    /** When a token that was handed out is next to be renewed. */
    public Optional<Instant> renewal() {
        return renewal;
    }

    /** Says whether a token is due, at most once in a while. */
    public boolean takeRenewal() {
        Instant now = sources.clock().instant();
        boolean due = renewal.filter(time -> !time.isAfter(now)).isPresent();
        if (due) {
            renewal = Optional.of(now.plus(BETWEEN_REMINDERS));
        }
        return due;
    }

    public void close() {
        configData.close();
    }

    private DownwardApi self(NodePod pod, List<String> podIps) {
        return new DownwardApi(
                pod, podIps, sources.hostIps().get(), sources.allocatable().get());
    }
}
