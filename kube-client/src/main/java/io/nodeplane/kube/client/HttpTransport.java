package io.nodeplane.kube.client;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.HostnameVerifier;
import okhttp3.Call;
import okhttp3.CipherSuite;
import okhttp3.ConnectionPool;
import okhttp3.ConnectionSpec;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends requests with the credential and the certificate authority that are current.
 *
 * <p>A connection keeps the certificates of its handshake, so new ones need a new pool of connections. The old pool's
 * connections end with their last watch.
 */
final class HttpTransport implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(HttpTransport.class);
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
    private static final int MOST_IDLE_CONNECTIONS = 4;
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(90);

    /** An HTTP/2 connection fails if one ping is unanswered when the next is due. */
    private static final Duration PING_PERIOD = Duration.ofSeconds(15);

    private static final Duration WAIT_FOR_FIRST_CONNECTION = Duration.ofSeconds(1);

    /** ChaCha20 comes first, as Java uses the processor's AES instructions only with its optimising compiler. */
    private static final ConnectionSpec TLS = new ConnectionSpec.Builder(ConnectionSpec.MODERN_TLS)
            .cipherSuites(requireNonNull(ConnectionSpec.MODERN_TLS.cipherSuites()).stream()
                    .sorted(comparing(suite -> !suite.javaName().contains("CHACHA20")))
                    .toArray(CipherSuite[]::new))
            .build();

    private record Certificates(Optional<String> authority, Optional<String> client) {}

    private final RestConfig config;
    private final Optional<Path> managedCertificate;
    private final String userAgent;
    private final Optional<URI> proxy;
    private final AtomicBoolean started = new AtomicBoolean();
    private final CountDownLatch firstConnection = new CountDownLatch(1);
    private Certificates inUse;
    private OkHttpClient client;

    /** Reads the certificates, so that a fault in them shows now. It sends nothing, and runs no plugin. */
    HttpTransport(RestConfig config, Optional<Path> managedCertificate, String userAgent)
            throws IOException, GeneralSecurityException {
        this.config = config;
        this.managedCertificate = managedCertificate;
        this.userAgent = userAgent;
        this.inUse = certificates(
                (config.credentials() instanceof StaticCredentials own ? own : StaticCredentials.NONE).current());
        this.proxy = config.server().proxy().isPresent()
                ? config.server().proxy()
                : Proxies.fromEnvironment(HttpUrl.get(config.server().url().toString()), System.getenv());
        this.client = newClient(inUse);
    }

    /**
     * Returns when the answer's head has come. An interrupt cancels the request.
     *
     * @param silence how long the server may send nothing, before the head or within the body
     */
    Response send(Request.Builder request, Duration silence) throws IOException, InterruptedException {
        Credentials.Credential credential = config.credentials().current();
        request.header("User-Agent", userAgent);
        credential.authorization().ifPresent(value -> request.header("Authorization", value));
        config.impersonation().forEach(header -> request.addHeader(header.getFirst(), header.getSecond()));
        if (!config.server().compression()) {
            request.header("Accept-Encoding", "identity");
        }
        Call call =
                clientFor(credential).newBuilder().readTimeout(silence).build().newCall(request.build());
        Response response = inTurn(call);
        if (response.code() == HttpURLConnection.HTTP_UNAUTHORIZED) {
            config.credentials().rejected(credential);
        }
        return response;
    }

    @Override
    public synchronized void close() {
        client.connectionPool().evictAll();
    }

    /** The first requests come together. Each would make a handshake of its own, though HTTP/2 keeps only one connection. */
    private Response inTurn(Call call) throws IOException, InterruptedException {
        if (started.getAndSet(true)) {
            var _ = firstConnection.await(WAIT_FOR_FIRST_CONNECTION.toMillis(), TimeUnit.MILLISECONDS);
        }
        try {
            return await(call);
        } finally {
            firstConnection.countDown();
        }
    }

    /** The call runs on another thread, because an interrupt in the middle of a write would break a shared connection. */
    private static Response await(Call call) throws IOException, InterruptedException {
        CompletableFuture<Response> answer = new CompletableFuture<>();
        Thread.startVirtualThread(() -> {
            try {
                answer.complete(call.execute());
            } catch (IOException | RuntimeException e) {
                answer.completeExceptionally(e);
            }
        });
        try {
            return answer.get();
        } catch (InterruptedException e) {
            call.cancel();
            var _ = answer.thenAccept(Response::close);
            throw e;
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        }
    }

    private synchronized OkHttpClient clientFor(Credentials.Credential credential) {
        try {
            Certificates current = certificates(credential);
            if (!current.equals(inUse)) {
                OkHttpClient fresh = newClient(current);
                client.connectionPool().evictAll();
                client = fresh;
                log.info(
                        "Using the new {}",
                        current.client().equals(inUse.client()) ? "certificate authority" : "client certificate");
                inUse = current;
            }
        } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
            log.debug("Using the last certificates: {}", e.getMessage());
        }
        return client;
    }

    private Certificates certificates(Credentials.Credential credential) throws IOException {
        Optional<Path> managed = managedCertificate.filter(Files::exists);
        return new Certificates(
                config.server().authority().read(),
                managed.isPresent()
                        ? Optional.of(Files.readString(managed.get(), ISO_8859_1))
                        : credential.certificate());
    }

    private OkHttpClient newClient(Certificates certificates) throws IOException, GeneralSecurityException {
        RestConfig.Server server = config.server();
        TlsSockets tls = new TlsSockets(server, certificates.authority(), certificates.client());
        OkHttpClient.Builder builder = new OkHttpClient.Builder()
                .sslSocketFactory(tls, tls.trust())
                .connectionSpecs(List.of(TLS, ConnectionSpec.CLEARTEXT))
                .addNetworkInterceptor(connected -> {
                    firstConnection.countDown();
                    return connected.proceed(connected.request());
                })
                .connectionPool(new ConnectionPool(MOST_IDLE_CONNECTIONS, IDLE_TIMEOUT.toSeconds(), TimeUnit.SECONDS))
                .connectTimeout(CONNECT_TIMEOUT)
                .pingInterval(PING_PERIOD)
                .proxy(Proxy.NO_PROXY);
        proxy.ifPresent(url -> Proxies.use(url, builder, tls));
        HostnameVerifier usual = builder.build().hostnameVerifier();
        return builder.hostnameVerifier(
                        (host, session) -> server.insecure() || usual.verify(or(server.tlsServerName(), host), session))
                .build();
    }
}
