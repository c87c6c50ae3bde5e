package io.nodeplane.agent.server;

import io.netty.channel.Channel;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.SupportedCipherSuiteFilter;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.Identity;
import io.nodeplane.agent.credential.ServingCertificate;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * The secure port's handshake, with whichever certificate is current.
 *
 * <p>Any client certificate gets through it, and {@link AuthFilter} checks it. A wrong one then gets a 401, not a broken
 * connection, and may still come with a good token.
 */
final class Tls implements Listener.Preparer {
    /** Only the optimising compiler, which is off, uses the processor's AES. Without it, this is over twice as fast. */
    private static final String FASTEST_CIPHER = "TLS_CHACHA20_POLY1305_SHA256";

    private record Prepared(Identity identity, SslContext context) {}

    private final AgentSettings.Serving settings;
    private final ServingCertificate certificate;
    private Optional<Prepared> prepared = Optional.empty();

    Tls(AgentSettings.Serving settings, ServingCertificate certificate) {
        this.settings = settings;
        this.certificate = certificate;
    }

    @Override
    public synchronized void prepare(Channel channel) throws IOException {
        Identity identity =
                certificate.current().orElseThrow(() -> new IOException("the node has no serving certificate yet"));
        if (prepared.filter(last -> last.identity().chain().equals(identity.chain()))
                .isEmpty()) {
            prepared = Optional.of(new Prepared(
                    identity,
                    SslContextBuilder.forServer(identity.key(), identity.chain())
                            .sslProvider(SslProvider.JDK)
                            .protocols(settings.protocols())
                            .ciphers(ciphers(), SupportedCipherSuiteFilter.INSTANCE)
                            .clientAuth(settings.clientAuthority().isPresent() ? ClientAuth.OPTIONAL : ClientAuth.NONE)
                            .trustManager(InsecureTrustManagerFactory.INSTANCE)
                            .sessionCacheSize(64)
                            .build()));
        }
        SslHandler handler = prepared.orElseThrow().context().newHandler(channel.alloc());
        handler.setHandshakeTimeoutMillis(0); // The listener's request timeout covers the handshake.
        SSLEngine engine = handler.engine();
        engine.setEnabledCipherSuites(
                Stream.concat(Stream.of(FASTEST_CIPHER), Stream.of(engine.getEnabledCipherSuites()))
                        .distinct()
                        .toArray(String[]::new));
        channel.pipeline().addLast(handler);
    }

    /** As in Go, the list does not restrict TLS 1.3. */
    private @Nullable List<String> ciphers() {
        Stream<String> tls13 = Stream.of("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384");
        var listed = settings.ciphers().stream().map(name -> name.replaceFirst("POLY1305$", "POLY1305_SHA256"));
        return settings.ciphers().isEmpty()
                ? null
                : Stream.concat(tls13, listed).toList();
    }
}
