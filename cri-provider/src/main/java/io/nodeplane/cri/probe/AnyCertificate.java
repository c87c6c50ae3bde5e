package io.nodeplane.cri.probe;

import io.fabric8.kubernetes.api.model.Service;
import io.nodeplane.agent.credential.Pkix;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.Provider;
import java.security.Security;
import java.security.cert.CRL;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.CertificateFactorySpi;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Lets a probe's handshake take a certificate that Go reads and the JDK does not, such as one without an issuer.
 *
 * <p>The JDK parses a certificate before it asks whether to trust it, and only a security provider can step in there.
 * A probe needs no more than the key, so this one answers with a stand-in that has the key. It offers nothing outside
 * the tasks of {@link #HANDSHAKES}.
 */
final class AnyCertificate extends Provider {
    private static final ScopedValue<Boolean> IN_PROBE = ScopedValue.newInstance();

    /** Runs the delegated tasks of a probe's TLS handshake. */
    static final Executor HANDSHAKES = task ->
            Thread.startVirtualThread(() -> ScopedValue.where(IN_PROBE, true).run(task));

    static {
        Security.insertProviderAt(new AnyCertificate(), 1);
    }

    private AnyCertificate() {
        super("AnyCertificate", "1", "Reads the certificates of probed containers");
    }

    @Override
    public @Nullable Service getService(String type, String algorithm) {
        if (!IN_PROBE.isBound() || !type.equals("CertificateFactory")) {
            return null;
        }
        return new Service(this, type, algorithm, Factory.class.getName(), List.of(), Map.of()) {
            @Override
            public Object newInstance(@Nullable Object parameter) {
                return new Factory();
            }
        };
    }

    private static final class Factory extends CertificateFactorySpi {
        @Override
        public Certificate engineGenerateCertificate(InputStream in) throws CertificateException {
            try {
                return CertificateFactory.getInstance("X.509", Security.getProvider("SUN"))
                        .generateCertificate(new ByteArrayInputStream(Pkix.standInFor(in.readAllBytes())));
            } catch (IOException e) {
                throw new CertificateException(e.getMessage(), e);
            }
        }

        @Override
        public Collection<Certificate> engineGenerateCertificates(InputStream in) throws CertificateException {
            return List.of(engineGenerateCertificate(in));
        }

        @Override
        public CRL engineGenerateCRL(InputStream in) {
            throw new UnsupportedOperationException("a probe checks no certificate");
        }

        @Override
        public Collection<CRL> engineGenerateCRLs(InputStream in) {
            return List.of(engineGenerateCRL(in));
        }
    }
}
