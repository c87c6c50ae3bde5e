package io.nodeplane.daemon.api;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.nodeplane.core.source.SlimSerialization;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.InvalidKeySpecException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Builds the fabric8 client. It sends no request yet. */
public final class ApiClient {
    /** fabric8 doubles this five times, so retries come 8 s apart at most. */
    private static final Duration FIRST_RECONNECT = Duration.ofMillis(250);

    private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(1);

    private static final Pattern PRIVATE_KEY =
            Pattern.compile("-----BEGIN ((?:RSA |EC )?PRIVATE KEY)-----[^-]+-----END \\1-----");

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

            KeyManager[] keys = keyManagers(config);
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

    /** fabric8 reads only a file's first PEM block, and takes every PKCS #8 key for RSA. */
    private static KeyManager @Nullable [] keyManagers(Config config) throws IOException, GeneralSecurityException {
        Optional<byte[]> pem = pem(config.getClientKeyData(), config.getClientKeyFile());
        if (pem.isEmpty()) {
            return null;
        }
        Matcher key = PRIVATE_KEY.matcher(new String(pem.get(), ISO_8859_1));
        if (!key.find()) {
            throw new GeneralSecurityException("the client key holds no unencrypted private key");
        }
        config.setClientKeyData(Base64.getEncoder().encodeToString(key.group().getBytes(ISO_8859_1)));
        for (String algorithm : List.of("RSA", "EC")) {
            config.setClientKeyAlgo(algorithm);
            try {
                return SSLUtils.keyManagers(config);
            } catch (IOException | InvalidKeySpecException _) {
                // It is of the other algorithm, or of neither.
            }
        }
        throw new GeneralSecurityException("the client key is neither RSA nor ECDSA");
    }

    private static Optional<byte[]> pem(@Nullable String inline, @Nullable String file) throws IOException {
        if (inline != null && !inline.isEmpty()) {
            return Optional.of(
                    inline.contains("-----BEGIN")
                            ? inline.getBytes(ISO_8859_1)
                            : Base64.getMimeDecoder().decode(inline));
        }
        if (file != null && !Files.isRegularFile(Path.of(file))) {
            throw new IOException("cannot read " + file + "; check the path and the mounts");
        }
        return file == null ? Optional.empty() : Optional.of(Files.readAllBytes(Path.of(file)));
    }

    /** Trusts the cluster's authority alone. fabric8 would add every public one. */
    private static TrustManager[] trustManagers(Config config) throws IOException, GeneralSecurityException {
        Optional<byte[]> pem = pem(config.getCaCertData(), config.getCaCertFile());
        if (config.isTrustCerts() || pem.isEmpty()) {
            return SSLUtils.trustManagers(config);
        }
        KeyStore authorities = KeyStore.getInstance("PKCS12");
        authorities.load(null, null);
        for (Certificate authority :
                CertificateFactory.getInstance("X.509").generateCertificates(new ByteArrayInputStream(pem.get()))) {
            authorities.setCertificateEntry("authority-" + authorities.size(), authority);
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
