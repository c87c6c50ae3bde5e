package io.nodeplane.daemon.api;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.nodeplane.core.source.SlimSerialization;
import io.nodeplane.document.Pem;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.TrustManager;

/** Builds fabric8 clients, which count their requests together. Building one sends no request. */
public final class ApiClients {
    /** fabric8 doubles this five times, so retries come 8 s apart at most. */
    private static final Duration FIRST_RECONNECT = Duration.ofMillis(250);

    private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(1);

    /** Left to themselves, fabric8 and the JDK each keep a pool whose threads idle for a minute. */
    private final Executor threads = new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            12,
            TimeUnit.SECONDS,
            new SynchronousQueue<>(),
            Thread.ofPlatform().name("api-", 1).daemon().factory());

    private final String userAgent;
    private final RequestLog requests;
    private final PrometheusRegistry registry;
    private volatile Optional<Watches> proxyWatches = Optional.empty();

    public ApiClients(String userAgent, PrometheusRegistry registry) {
        this.userAgent = userAgent;
        this.requests = new RequestLog(registry);
        this.registry = registry;
    }

    /** The proxy's one client, whose lists and watches decide {@code nodeplane_api_server_up}. */
    public KubernetesClient createForProxy(Login login) throws IOException {
        proxyWatches = Optional.of(new Watches(registry));
        return create(login, new SlimSerialization(), proxyWatches);
    }

    /** Whether that client can list and watch all that it needs. */
    public boolean proxyIsWatching() {
        return proxyWatches.filter(Watches::areUp).isPresent();
    }

    public KubernetesClient create(Login login, KubernetesSerialization serialization) throws IOException {
        return create(login, serialization, Optional.empty());
    }

    private KubernetesClient create(Login login, KubernetesSerialization serialization, Optional<Watches> watches)
            throws IOException {
        try {
            Config config = ApiAccess.resolve(login);
            config.setUserAgent(userAgent);
            config.setWatchReconnectInterval((int) FIRST_RECONNECT.toMillis());
            config.setRequestTimeout((int) REQUEST_TIMEOUT.toMillis());
            config.setRequestRetryBackoffLimit(0); // The informers and the event publisher retry, and say why.
            config.setHttp2Disable(true); // A dead HTTP/2 connection would stay in the JDK's pool.
            adoptProxyEnvironment(config);

            ClientKeys files = new ClientKeys(config, login.certificate());
            Optional<String> pem = files.pem();
            KeyManager[] keys = ClientKeys.managers(pem);
            // fabric8 would try to load them too, and fail on forms that we take.
            config.setClientKeyData(null);
            config.setClientKeyFile(null);
            TrustManager[] trust = trustManagers(config);
            return new KubernetesClientBuilder()
                    .withConfig(config)
                    .withKubernetesSerialization(serialization)
                    .withTaskExecutor(threads)
                    .withHttpClientFactory(new WatchedHttpClientFactory(
                            config.getTlsServerName(),
                            threads,
                            requests,
                            watches,
                            builder -> new CurrentClient(builder, files, pem, trust)))
                    .withHttpClientBuilderConsumer(http -> http.sslContext(keys, trust))
                    .build();
        } catch (GeneralSecurityException | KubernetesClientException | IllegalArgumentException e) {
            String origin = login.kubeconfig().map(Path::toString).orElse("the service account");
            throw new IOException(
                    origin + ": cannot use its certificates or key (" + e.getMessage()
                            + "); they must be PEM, in base64 where inline",
                    e);
        }
    }

    /** Trusts the cluster's authority alone. fabric8 would add every public one. */
    private static TrustManager[] trustManagers(Config config) throws IOException, GeneralSecurityException {
        Optional<byte[]> pem =
                ClientKeys.read(config.getCaCertData(), config.getCaCertFile()).map(text -> text.getBytes(ISO_8859_1));
        if (config.isTrustCerts() || pem.isEmpty()) {
            return SSLUtils.trustManagers(config);
        }
        return new TrustManager[] {
            Pem.trustIn(
                    CertificateFactory.getInstance("X.509").generateCertificates(new ByteArrayInputStream(pem.get())))
        };
    }

    /** Go's clients follow these variables, unless the kubeconfig names a proxy. */
    private static void adoptProxyEnvironment(Config config) {
        List<String> exempt = Stream.of((variable("NO_PROXY").orElse("") + ",localhost,127.0.0.1").split(",", -1))
                .map(String::strip)
                .toList();
        if (config.getHttpsProxy() == null && config.getHttpProxy() == null && !exempt.contains("*")) {
            variable("HTTPS_PROXY")
                    .map(proxy -> proxy.contains("://") ? proxy : "http://" + proxy)
                    .ifPresent(config::setHttpsProxy);
            // fabric8 matches by suffix, and refuses the whole list over one character that it does not expect.
            config.setNoProxy(exempt.stream()
                    .map(host -> host.replaceFirst("^\\*", ""))
                    .filter(host -> host.matches("[\\da-zA-Z./:-]+"))
                    .toArray(String[]::new));
        }
    }

    private static Optional<String> variable(String name) {
        return Stream.of(name, name.toLowerCase(Locale.ROOT))
                .flatMap(each -> Stream.ofNullable(System.getenv(each)))
                .filter(value -> !value.isEmpty())
                .findFirst();
    }
}
