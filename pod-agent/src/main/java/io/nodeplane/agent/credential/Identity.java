package io.nodeplane.agent.credential;

import io.nodeplane.document.Pem;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/** A certificate chain and its key. */
public record Identity(List<X509Certificate> chain, PrivateKey key) {

    /** Parses PEM text that holds the chain and the key, in any order. */
    public static Identity parse(String pem) throws IOException {
        Optional<String> block = Pem.keyBlock(pem);
        List<X509Certificate> chain = certificates(pem);
        if (block.isEmpty() || chain.isEmpty()) {
            throw new IOException("it must hold a certificate and an unencrypted private key, in PEM");
        }
        try {
            return new Identity(chain, Pem.privateKey(pem, chain.getFirst()));
        } catch (GeneralSecurityException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    public static List<X509Certificate> certificates(String pem) throws IOException {
        try {
            return Pem.certificates(pem);
        } catch (CertificateException e) {
            throw new IOException("a certificate cannot be read: " + e.getMessage(), e);
        }
    }

    public Instant start() {
        return chain.getFirst().getNotBefore().toInstant();
    }

    Instant expiry() {
        return chain.getFirst().getNotAfter().toInstant();
    }

    /** The time at which this share of the certificate's lifetime has passed. */
    Instant after(double share) {
        return start().plusMillis((long) (Duration.between(start(), expiry()).toMillis() * share));
    }

    String keyPem() {
        return block("PRIVATE KEY", key.getEncoded());
    }

    String chainPem() throws IOException {
        StringBuilder pem = new StringBuilder();
        try {
            for (Certificate certificate : chain) {
                pem.append(block("CERTIFICATE", certificate.getEncoded()));
            }
        } catch (CertificateException e) {
            throw new IOException(e);
        }
        return pem.toString();
    }

    static String block(String type, byte[] der) {
        return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
                .formatted(type, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der));
    }

    /** Overridden because the record's default would print the private key. */
    @Override
    public String toString() {
        return chain.getFirst().getSubjectX500Principal().toString();
    }
}
