package io.nodeplane.cri.image;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import io.nodeplane.agent.config.CredentialProvider;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.document.GoDuration;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.CredentialProgram;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import tools.jackson.databind.JsonNode;

/** Runs one credential provider, and remembers its answers for as long as it allows. */
public final class CredentialPlugin {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    private record Request(
            String apiVersion,
            String kind,
            String image,
            String serviceAccountToken,
            Map<String, String> serviceAccountAnnotations) {}

    /** A cache key. The scope is a repository, a registry, or empty for all images. */
    private record Key(String account, String scope) {}

    private record Answer(DockerKeyring logins, Duration lifetime) {}

    private final CredentialProvider provider;
    private final Optional<ApiClient> api;
    private final Duration timeout;
    private final Map<Key, CompletableFuture<DockerKeyring>> underWay = new ConcurrentHashMap<>();
    private final Cache<Key, Answer> answers = Caffeine.newBuilder()
            .maximumSize(1024)
            .executor(Runnable::run)
            .expireAfter(Expiry.<Key, Answer>writing((_, answer) -> answer.lifetime()))
            .build();

    public CredentialPlugin(CredentialProvider provider, Optional<ApiClient> api) {
        this(provider, api, TIMEOUT);
    }

    CredentialPlugin(CredentialProvider provider, Optional<ApiClient> api, Duration timeout) {
        this.timeout = timeout;
        this.provider = provider;
        this.api = api;
    }

    /** The logins for the image, the most specific first. */
    List<Cri.Login> loginsFor(NodePod pod, ImageName image) throws IOException, InterruptedException {
        if (provider.patterns().stream().noneMatch(pattern -> DockerKeyring.covers(pattern, image))) {
            return List.of();
        }
        Optional<PodAccount> account = provider.token().isPresent()
                ? PodAccount.of(pod, provider.token().get(), api)
                : Optional.of(PodAccount.NONE);
        if (account.isEmpty()) {
            return List.of();
        }
        for (String scope : List.of(image.repository(), image.registry(), "")) {
            Answer known = answers.getIfPresent(new Key(account.get().cacheScope(), scope));
            if (known != null) {
                return known.logins().matching(image);
            }
        }
        return askOnce(account.get(), image).matching(image);
    }

    @Override
    public String toString() {
        return Directories.nameOf(provider.program());
    }

    /**
     * Pulls of one image share one plugin call. It has its own thread, so that cancelling one pull does not fail the
     * others.
     */
    private DockerKeyring askOnce(PodAccount account, ImageName image) throws IOException, InterruptedException {
        Key key = new Key(account.cacheScope(), image.repository());
        CompletableFuture<DockerKeyring> mine = new CompletableFuture<>();
        CompletableFuture<DockerKeyring> earlier = underWay.putIfAbsent(key, mine);
        if (earlier == null) {
            Thread.startVirtualThread(() -> {
                try {
                    DockerKeyring logins = ask(account, image);
                    underWay.remove(key);
                    mine.complete(logins);
                } catch (IOException | InterruptedException | RuntimeException e) {
                    underWay.remove(key);
                    mine.completeExceptionally(e);
                }
            });
        }
        try {
            return requireNonNullElse(earlier, mine).get();
        } catch (ExecutionException e) {
            throw new IOException(Failures.describe(requireNonNullElse(e.getCause(), e)), e);
        }
    }

    private DockerKeyring ask(PodAccount account, ImageName image) throws IOException, InterruptedException {
        Request request = new Request(
                provider.apiVersion(),
                "CredentialProviderRequest",
                image.repository(),
                account.token().get(),
                account.annotations());
        CredentialProgram program = new CredentialProgram(
                provider.program().toString(), provider.arguments(), provider.environment(), timeout);
        JsonNode response = Json.read(program.run(Json.write(request) + "\n").stdout(), JsonNode.class);
        if (!response.path("kind").asString("").equals("CredentialProviderResponse")
                || !response.path("apiVersion").asString("").equals(provider.apiVersion())) {
            throw new IOException("its answer is not a CredentialProviderResponse of " + provider.apiVersion());
        }
        String scope = switch (response.path("cacheKeyType").asString("")) {
            case "Image" -> image.repository();
            case "Registry" -> image.registry();
            case "Global" -> "";
            default -> throw new IOException("its cacheKeyType is not Image, Registry or Global");
        };
        DockerKeyring logins = new DockerKeyring();
        logins.add(response.path("auth"));
        Duration lifetime = response.hasNonNull("cacheDuration")
                ? durationOf(response.path("cacheDuration").asString(""))
                : provider.defaultCacheDuration();
        if (lifetime.isPositive()) {
            answers.put(new Key(account.cacheScope(), scope), new Answer(logins, lifetime));
        }
        return logins;
    }

    private static Duration durationOf(String text) throws IOException {
        try {
            return GoDuration.parse(text).value();
        } catch (IllegalArgumentException e) {
            throw new IOException("its cacheDuration: " + e.getMessage(), e);
        }
    }
}
