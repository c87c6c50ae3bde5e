package io.nodeplane.document;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Certificates and keys in PEM. A file may hold several blocks, in any order, among other text. */
public final class Pem {
    private static final Pattern PRIVATE_KEY =
            Pattern.compile("-----BEGIN ((?:RSA |EC )?PRIVATE KEY)-----[^-]+-----END \\1-----");
    private static final Pattern CERTIFICATE =
            Pattern.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----");

    private Pem() {}

    /** The first private key block that is not encrypted. */
    public static Optional<String> keyBlock(String text) {
        return PRIVATE_KEY.matcher(text).results().map(MatchResult::group).findFirst();
    }

    public static List<X509Certificate> certificates(String text) throws CertificateException {
        List<X509Certificate> found = new ArrayList<>();
        for (MatchResult block : CERTIFICATE.matcher(text).results().toList()) {
            found.add((X509Certificate) CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(block.group().getBytes(ISO_8859_1))));
        }
        return found;
    }

    /**
     * Reads the certificate's private key. The JDK reads only PKCS #8, and kubeadm and the kubelet write the older
     * forms.
     */
    public static PrivateKey privateKey(String text, Certificate certificate) throws GeneralSecurityException {
        String block = keyBlock(text).orElse("");
        PublicKey publicHalf = certificate.getPublicKey();
        try {
            byte[] der = Base64.getMimeDecoder().decode(block.replaceAll("-----[^-]+-----", ""));
            return KeyFactory.getInstance(publicHalf.getAlgorithm())
                    .generatePrivate(new PKCS8EncodedKeySpec(
                            block.startsWith("-----BEGIN PRIVATE KEY") ? der : toPkcs8(der, publicHalf)));
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new GeneralSecurityException(
                    "the private key cannot be read, or is not of the certificate's kind", e);
        }
    }

    /** Trusts these authorities and no others. */
    public static X509TrustManager trustIn(Collection<? extends Certificate> authorities)
            throws GeneralSecurityException, IOException {
        if (authorities.isEmpty()) {
            throw new GeneralSecurityException("the certificate authority is empty");
        }
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        for (Certificate authority : authorities) {
            store.setCertificateEntry("authority-" + store.size(), authority);
        }
        return trustIn(store);
    }

    /** Trusts the authorities that the Java runtime ships with. */
    public static X509TrustManager trustInPublicAuthorities() throws GeneralSecurityException {
        return trustIn((KeyStore) null);
    }

    private static X509TrustManager trustIn(@Nullable KeyStore store) throws GeneralSecurityException {
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return (X509TrustManager) factory.getTrustManagers()[0];
    }

    /**
     * PKCS #8 is the older form with the algorithm identifier in front, which is copied from the public key (RFC 5208).
     */
    private static byte[] toPkcs8(byte[] olderForm, PublicKey publicHalf) {
        return Der.sequence(
                Der.integer(0), Der.elementsOf(publicHalf.getEncoded()).getFirst(), Der.octets(olderForm));
    }
}
