package io.nodeplane.agent.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingInt;

import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Preconditions;
import io.fabric8.kubernetes.api.model.authentication.BoundObjectReference;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestSpec;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.nodeplane.agent.spec.Json;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Single requests. Each takes a connection of its own from the pool and has a short deadline, so none stalls another. */
public final class Api {

    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final String JSON = "application/json";

    private final KubernetesClient client;
    private final String server;

    /** The client must use {@link WatchSerialization}. */
    public Api(KubernetesClient client) {
        this.client = client;
        this.server = client.getMasterUrl().toString().replaceFirst("/$", "");
    }

    /** Fills in each {@code %s}. A name stays one segment, whatever it holds. */
    public static String path(String template, String... names) {
        return template.formatted(Stream.of(names)
                .map(name -> URLEncoder.encode(name, UTF_8).replace("+", "%20"))
                .toArray());
    }

    public <T> T get(String path, Class<T> type) throws IOException, InterruptedException {
        return Json.read(send("GET", path, JSON, null), type);
    }

    public <T> Optional<T> find(String path, Class<T> type) throws IOException, InterruptedException {
        try {
            return Optional.of(get(path, type));
        } catch (ApiException e) {
            if (e.isNotFound()) {
                return Optional.empty();
            }
            throw e;
        }
    }

    public <T> T post(String path, T object, Class<T> type) throws IOException, InterruptedException {
        return Json.read(send("POST", path, JSON, object), type);
    }

    public <T> T put(String path, T object, Class<T> type) throws IOException, InterruptedException {
        return Json.read(send("PUT", path, JSON, object), type);
    }

    /** One step of a JSON patch. */
    private record Operation(String op, String path, Object value) {}

    /** Replaces one top-level field and sends no other. It is a conflict if the object is no longer at that version. */
    public <T> T replaceField(String path, String version, String field, Object value, Class<T> type)
            throws IOException, InterruptedException {
        List<Operation> patch = List.of(
                new Operation("add", "/" + field, value), new Operation("add", "/metadata/resourceVersion", version));
        return Json.read(send("PATCH", path, "application/json-patch+json", patch), type);
    }

    void merge(String path, Object patch) throws IOException, InterruptedException {
        send("PATCH", path, "application/merge-patch+json", patch);
    }

    /** Removes the pod at once, unless it is gone or its name has passed to another. */
    public void deletePod(ObjectMeta pod) throws IOException, InterruptedException {
        DeleteOptions options = new DeleteOptions();
        options.setGracePeriodSeconds(0L);
        options.setPreconditions(new Preconditions(null, pod.getUid()));
        try {
            send("DELETE", podPath(pod), JSON, options);
        } catch (ApiException e) {
            if (!e.isNotFound() && !e.isConflict()) {
                throw e;
            }
        }
    }

    /** A token of the pod's service account that ends with the pod. An empty audience is the API server's. */
    public TokenRequestStatus requestToken(NodePod pod, String audience, @Nullable Long seconds)
            throws IOException, InterruptedException {
        TokenRequestSpec spec = new TokenRequestSpec();
        spec.setBoundObjectRef(new BoundObjectReference("v1", "Pod", pod.name(), pod.uid()));
        spec.setExpirationSeconds(seconds);
        if (!audience.isEmpty()) {
            spec.setAudiences(List.of(audience));
        }
        TokenRequest request = new TokenRequest();
        request.setSpec(spec);
        String path = path(
                "/api/v1/namespaces/%s/serviceaccounts/%s/token",
                pod.namespace(), pod.spec().getServiceAccountName());
        return post(path, request, TokenRequest.class).getStatus();
    }

    /** Versions are meant to be opaque, so a wrong answer here must cost no more than a conflict. */
    public static boolean isNewer(HasMetadata a, HasMetadata b) {
        return comparingInt(String::length)
                        .thenComparing(Comparator.naturalOrder())
                        .compare(
                                a.getMetadata().getResourceVersion(),
                                b.getMetadata().getResourceVersion())
                > 0;
    }

    public static String podPath(ObjectMeta pod) {
        return path("/api/v1/namespaces/%s/pods/%s", pod.getNamespace(), pod.getName());
    }

    KubernetesClient client() {
        return client;
    }

    private String send(String method, String path, String contentType, @Nullable Object body)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = client.getHttpClient()
                .newHttpRequestBuilder()
                .uri(server + path)
                .header("Accept", JSON)
                .timeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        if (body != null) {
            request.method(method, contentType, Json.write(body));
        }
        Future<HttpResponse<String>> pending = client.getHttpClient().sendAsync(request.build(), String.class);
        try {
            HttpResponse<String> response = pending.get(2 * TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            if (!response.isSuccessful()) {
                throw new ApiException(response.code(), explain(response));
            }
            return response.body();
        } catch (ExecutionException | TimeoutException e) {
            throw new IOException("the API server cannot be reached", e);
        } finally {
            pending.cancel(true);
        }
    }

    private static String explain(HttpResponse<String> response) {
        try {
            return Json.read(response.body(), JsonNode.class).path("message").asString("HTTP " + response.code());
        } catch (IOException _) {
            return "HTTP " + response.code();
        }
    }
}
