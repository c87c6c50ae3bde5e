package io.nodeplane.daemon.api;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.nodeplane.core.source.SlimSerialization;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.Base64;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Builds the fabric8 client. It sends no request yet. */
public final class ApiClient {
    /** fabric8 doubles this five times, so retries come 8 s apart at most. */
    private static final Duration FIRST_RECONNECT = Duration.ofMillis(250);

    private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(1);

    private ApiClient() {}

    public static KubernetesClient create(
            Optional<Path> kubeconfig, Optional<URI> master, String userAgent, PrometheusRegistry registry)
            throws IOException {
        try {
            Config config = ApiAccess.resolve(kubeconfig, master);
            config.setUserAgent(userAgent);
            config.setWatchReconnectInterval((int) FIRST_RECONNECT.toMillis());
            config.setRequestTimeout((int) REQUEST_TIMEOUT.toMillis());
            config.setRequestRetryBackoffLimit(0); // The informers and the event publisher retry, and say why.
            config.setHttp2Disable(true); // A dead HTTP/2 connection would stay in the JDK's pool.
            adoptProxyEnvironment(config);

            KeyManager[] keys = SSLUtils.keyManagers(config);
            TrustManager[] trust = trustManagers(config);
            return new KubernetesClientBuilder()
                    .withConfig(config)
                    .withKubernetesSerialization(new SlimSerialization())
                    .withHttpClientFactory(
                            new WatchedHttpClientFactory(config.getTlsServerName(), new RequestLog(registry)))
                    .withHttpClientBuilderConsumer(http -> http.sslContext(keys, trust))
                    .build();
        } catch (GeneralSecurityException | KubernetesClientException | IllegalArgumentException e) {
            String origin = kubeconfig.map(Path::toString).orElse("the service account");
            throw new IOException(
                    origin + ": cannot use its certificates or key (" + e.getMessage()
                            + "); they must be PEM, in base64 where inline",
                    e);
        }
    }

    /** Trusts the cluster's authority alone. fabric8 would add every public one. */
    private static TrustManager[] trustManagers(Config config) throws IOException, GeneralSecurityException {
        String inline = requireNonNullElse(config.getCaCertData(), "");
        if (config.isTrustCerts() || (inline.isEmpty() && config.getCaCertFile() == null)) {
            return SSLUtils.trustManagers(config);
        }
        KeyStore authorities = KeyStore.getInstance("PKCS12");
        authorities.load(null, null);
        try (InputStream pem = inline.isEmpty()
                ? Files.newInputStream(Path.of(config.getCaCertFile()))
                : new ByteArrayInputStream(Base64.getMimeDecoder().decode(inline))) {
            for (Certificate authority : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                authorities.setCertificateEntry("authority-" + authorities.size(), authority);
            }
        }
        if (authorities.size() == 0) {
            throw new GeneralSecurityException("the certificate authority is empty");
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(authorities);
        return factory.getTrustManagers();
    }

    /** Go's clients follow these variables, unless the kubeconfig names a proxy. */
    private static void adoptProxyEnvironment(Config config) {
        if (config.getHttpsProxy() == null && config.getHttpProxy() == null) {
            variable("HTTPS_PROXY").ifPresent(config::setHttpsProxy);
            variable("NO_PROXY")
                    .ifPresent(hosts -> config.setNoProxy((hosts + ",localhost,127.0.0.1").split("\\s*,\\s*", -1)));
        }
    }

    private static Optional<String> variable(String name) {
        return Stream.of(name, name.toLowerCase(Locale.ROOT))
                .flatMap(each -> Stream.ofNullable(System.getenv(each)))
                .filter(value -> !value.isEmpty())
                .findFirst();
    }
}
