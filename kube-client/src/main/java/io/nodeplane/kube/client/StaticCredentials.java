package io.nodeplane.kube.client;

import java.io.IOException;
import java.util.Optional;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A token, a password or a certificate that stands in the kubeconfig, or in files that it names. */
final class StaticCredentials implements Credentials {
    static final StaticCredentials NONE = new StaticCredentials(Optional::empty, PemSource.NONE, PemSource.NONE);

    private static final Logger log = LoggerFactory.getLogger(StaticCredentials.class);

    private final Supplier<Optional<String>> authorization;
    private final PemSource certificate;
    private final PemSource key;
    private volatile Optional<String> lastRead = Optional.empty();

    StaticCredentials(Supplier<Optional<String>> authorization, PemSource certificate, PemSource key) {
        this.authorization = authorization;
        this.certificate = certificate;
        this.key = key;
    }

    @Override
    public Credential current() throws IOException {
        try {
            String chain = certificate.read().orElse("");
            lastRead = key.read().map(text -> text.equals(chain) ? text : chain + "\n" + text);
        } catch (IOException e) {
            if (lastRead.isEmpty()) {
                throw e;
            }
            log.debug("Using the last client certificate: {}", e.getMessage());
        }
        return new Credential(authorization.get(), lastRead);
    }
}
