package io.nodeplane.kube.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import okhttp3.MediaType;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** Requests to one API server, as one identity. Each blocks until its answer has come, and an interrupt cancels it. */
public final class ApiClient implements AutoCloseable {
    private static final String JSON = "application/json";
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final int MOST_RETRIES = 3;

    /** A successful answer, whose body is still arriving. */
    public record Body(String contentType, InputStream bytes) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            bytes.close();
        }
    }

    /** One step of a JSON patch. */
    private record Operation(String op, String path, Object value) {}

    private final URI server;
    private final HttpTransport transport;
    private final JsonMapper mapper;
    private final RequestLog requests;

    /** Reads the configuration and checks it, and sends nothing. The mapper converts the objects of single requests. */
    public ApiClient(ClientConfig config, String userAgent, JsonMapper mapper, RequestLog requests) throws IOException {
        RestConfig resolved = config.resolve();
        this.server = resolved.server().url();
        this.mapper = mapper;
        this.requests = requests;
        try {
            this.transport = new HttpTransport(resolved, config.certificate(), userAgent);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new IOException(
                    config.kubeconfig().map(Path::toString).orElse("the service account")
                            + ": cannot use its certificates or key (" + e.getMessage()
                            + "); they must be PEM, in base64 where inline",
                    e);
        }
    }

    /**
     * The JDK takes a fifth of a second to make its first elliptic-curve key, which every handshake needs. This has that
     * done on another core, while a start is still reading its settings.
     */
    public static void warmUp() {
        Thread.ofPlatform().daemon().name("tls-warm-up").start(() -> {
            try {
                KeyPairGenerator keys = KeyPairGenerator.getInstance("EC");
                keys.initialize(new ECGenParameterSpec("secp256r1"));
                var _ = keys.generateKeyPair();
            } catch (GeneralSecurityException _) {
                // A handshake will meet the same fault, and report it.
            }
        });
    }

    /** Fills in each {@code %s}. A name stays one segment of the path, whatever it holds. */
    public static String path(String template, String... names) {
        return template.formatted(Stream.of(names)
                .map(name -> URLEncoder.encode(name, UTF_8).replace("+", "%20"))
                .toArray());
    }

    public URI server() {
        return server;
    }

    public <T> T get(String path, Class<T> type) throws IOException, InterruptedException {
        return read(exchange("GET", path, null), type);
    }

    /** Empty if there is no such object. */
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

    public <T> T post(String path, Object object, Class<T> type) throws IOException, InterruptedException {
        return read(exchange("POST", path, bodyOf(object, JSON)), type);
    }

    public <T> T put(String path, T object, Class<T> type) throws IOException, InterruptedException {
        return read(exchange("PUT", path, bodyOf(object, JSON)), type);
    }

    /** Replaces one top-level field and sends no other. It is a conflict if the object is no longer at that version. */
    public <T> T replaceField(String path, String version, String field, Object value, Class<T> type)
            throws IOException, InterruptedException {
        List<Operation> patch = List.of(
                new Operation("add", "/" + field, value), new Operation("add", "/metadata/resourceVersion", version));
        return read(exchange("PATCH", path, bodyOf(patch, "application/json-patch+json")), type);
    }

    public void merge(String path, Object patch) throws IOException, InterruptedException {
        exchange("PATCH", path, bodyOf(patch, "application/merge-patch+json"));
    }

    public void delete(String path, Object options) throws IOException, InterruptedException {
        exchange("DELETE", path, bodyOf(options, JSON));
    }

    /**
     * A GET whose body is read as it arrives. It is not retried.
     *
     * @param silence how long the server may send nothing before the request fails
     */
    public Body stream(String path, String accept, Duration silence) throws IOException, InterruptedException {
        Response response = send("GET", path, accept, null, silence);
        return new Body(
                requireNonNullElse(response.header("Content-Type"), JSON),
                response.body().byteStream());
    }

    @Override
    public void close() {
        transport.close();
    }

    /** Sends the request again if the server has refused it and said when to come back, as it does when it throttles. */
    private byte[] exchange(String method, String path, @Nullable RequestBody body)
            throws IOException, InterruptedException {
        for (int retries = 0; ; retries++) {
            try (Response response = send(method, path, JSON, body, TIMEOUT)) {
                return response.body().bytes();
            } catch (ApiException e) {
                if (!e.isOutage() || e.retryAfter().isZero() || retries == MOST_RETRIES) {
                    throw e;
                }
                Thread.sleep(e.retryAfter());
            } catch (InterruptedIOException e) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                throw e;
            }
        }
    }

    private Response send(String method, String path, String accept, @Nullable RequestBody body, Duration silence)
            throws IOException, InterruptedException {
        Request.Builder request = new Request.Builder()
                .url(server.toString().replaceFirst("/$", "") + path)
                .method(method, body)
                .header("Accept", accept);
        long start = System.nanoTime();
        Response response;
        try {
            response = transport.send(request, silence);
        } catch (IOException e) {
            UnreachableException failure = new UnreachableException(e);
            requests.failed(method, server, start, failure.reason());
            throw failure;
        }
        requests.answered(method, server, start, response.code());
        if (!response.isSuccessful()) {
            try (response) {
                throw ApiException.of(response);
            }
        }
        return response;
    }

    private RequestBody bodyOf(Object value, String contentType) {
        return RequestBody.create(mapper.writeValueAsBytes(value), MediaType.get(contentType));
    }

    private <T> T read(byte[] json, Class<T> type) throws IOException {
        try {
            return mapper.readValue(json, type);
        } catch (JacksonException e) {
            // Jackson's own message would quote the text, which may be secret.
            throw new IOException("the API server's answer is not the JSON of a " + type.getSimpleName(), e);
        }
    }
}
