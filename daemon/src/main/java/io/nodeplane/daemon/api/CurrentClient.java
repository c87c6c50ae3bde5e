package io.nodeplane.daemon.api;

import java.io.IOException;
import java.net.http.HttpClient;
import java.security.GeneralSecurityException;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The JDK's client for the certificate that is on disk now.
 *
 * <p>The API server checks the certificate of a connection again for each request, so after a rotation the pooled
 * connections must go too, and only a new client drops them. The old one ends when its last watch does.
 */
final class CurrentClient implements Supplier<HttpClient> {
    private static final Logger log = LoggerFactory.getLogger(CurrentClient.class);

    private final HttpClient.Builder builder;
    private final ClientKeys keys;
    private final TrustManager[] trust;
    private Optional<String> inUse;
    private HttpClient client;

    /** The builder is set up for {@code inUse}. */
    CurrentClient(HttpClient.Builder builder, ClientKeys keys, Optional<String> inUse, TrustManager[] trust) {
        this.builder = builder;
        this.keys = keys;
        this.inUse = inUse;
        this.trust = trust.clone();
        this.client = builder.build();
    }

    @Override
    public synchronized HttpClient get() {
        try {
            Optional<String> pem = keys.pem();
            if (!pem.equals(inUse)) {
                SSLContext context = SSLContext.getInstance("TLS");
                context.init(ClientKeys.managers(pem), trust, null);
                client = builder.sslContext(context).build();
                inUse = pem;
                log.info("Using the new client certificate");
            }
        } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
            log.debug("Using the last client certificate: {}", e.getMessage());
        }
        return client;
    }
}
