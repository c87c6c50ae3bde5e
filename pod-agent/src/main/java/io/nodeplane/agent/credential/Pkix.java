package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.nodeplane.document.Der;
import java.io.IOException;
import java.net.InetAddress;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.naming.ldap.Rdn;
import javax.security.auth.x500.X500Principal;

/**
 * The encodings that the JDK does not offer. Keys, names and signatures are still the JDK's.
 *
 * <p>Bouncy Castle has these too, but its jars are signed, so the JVM cannot cache their classes, and keeps a digest of
 * each of their thousands of entries in memory.
 */
public final class Pkix {
    private static final Duration SELF_SIGNED_LIFE = Duration.ofDays(365);
    private static final int X509_V3 = 2;
    private static final int DNS_NAME = 2;
    private static final int IP_ADDRESS = 7;
    private static final int EXTENSIONS = 3;
    private static final int KEY_FIELD = 6;

    private static final Pattern ONE_REQUEST = Pattern.compile(
            "-----BEGIN CERTIFICATE REQUEST-----\n([A-Za-z0-9+/=\n]+)-----END CERTIFICATE REQUEST-----\n?");

    // The object identifiers 1.2.840.10045.4.3.2, 1.2.840.113549.1.9.14 and 2.5.29.17.
    private static final byte[] ECDSA_WITH_SHA256 = HexFormat.of().parseHex("06082a8648ce3d040302");
    private static final byte[] EXTENSION_REQUEST = HexFormat.of().parseHex("06092a864886f70d01090e");
    private static final byte[] SUBJECT_ALT_NAME = HexFormat.of().parseHex("0603551d11");

    private Pkix() {}

    static KeyPair newKey() throws IOException {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(new ECGenParameterSpec("secp256r1"));
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IOException("cannot make a key: " + e.getMessage(), e);
        }
    }

    /** A signing request for the node, in PEM (RFC 2986). A request for a client certificate has no hosts. */
    static String request(KeyPair key, String nodeName, List<String> hosts) throws IOException {
        byte[] attributes = hosts.isEmpty()
                ? Der.tagged(0)
                : Der.tagged(0, Der.sequence(EXTENSION_REQUEST, Der.setOf(extensions(hosts))));
        byte[] request = Der.sequence(
                Der.integer(0), subjectOf(nodeName), key.getPublic().getEncoded(), attributes);
        return Identity.block("CERTIFICATE REQUEST", signed(request, key));
    }

    /** Whether the text is one signing request, with just the subject that {@link #request} gives that Node. */
    static boolean isRequestOf(String nodeName, String pem) {
        Matcher block = ONE_REQUEST.matcher(pem);
        try {
            return block.matches()
                    && Arrays.equals(
                            Der.elementsOf(Der.elementsOf(
                                                    Base64.getMimeDecoder().decode(block.group(1)))
                                            .getFirst())
                                    .get(1),
                            subjectOf(nodeName));
        } catch (IllegalArgumentException
                | IndexOutOfBoundsException
                | NoSuchElementException
                | ArithmeticException _) {
            return false;
        }
    }

    private static byte[] subjectOf(String nodeName) {
        return new X500Principal("CN=" + Rdn.escapeValue("system:node:" + nodeName) + ",O=system:nodes").getEncoded();
    }

    /** A self-signed certificate (RFC 5280). {@code hosts} may hold DNS names and IP addresses. */
    public static Identity selfSigned(String nodeName, List<String> hosts) throws IOException {
        KeyPair key = newKey();
        Instant start = Instant.now().minus(Duration.ofHours(1));
        byte[] subject = new X500Principal("CN=" + Rdn.escapeValue(nodeName)).getEncoded();
        byte[] certificate = Der.sequence(
                Der.tagged(0, Der.integer(X509_V3)),
                Der.integer(start.toEpochMilli()),
                Der.sequence(ECDSA_WITH_SHA256),
                subject,
                Der.sequence(Der.time(start), Der.time(start.plus(SELF_SIGNED_LIFE))),
                subject,
                key.getPublic().getEncoded(),
                Der.tagged(EXTENSIONS, extensions(hosts)));
        return new Identity(
                Identity.certificates(Identity.block("CERTIFICATE", signed(certificate, key))), key.getPrivate());
    }

    /** A certificate that has only the given one's public key, and a worthless signature. */
    public static byte[] standInFor(byte[] certificate) throws IOException {
        List<byte[]> fields;
        try {
            fields = Der.elementsOf(Der.elementsOf(certificate).getFirst());
        } catch (IndexOutOfBoundsException | NoSuchElementException | ArithmeticException e) {
            throw new IOException("the certificate is malformed", e);
        }
        // The version is the only tagged field before the key, and X.509 v1 leaves it out.
        int keyAt = !fields.isEmpty() && fields.getFirst()[0] == Der.tagged(0)[0] ? KEY_FIELD : KEY_FIELD - 1;
        if (keyAt >= fields.size()) {
            throw new IOException("the certificate has no key");
        }
        byte[] name = new X500Principal("CN=unverified").getEncoded();
        byte[] algorithm = Der.sequence(ECDSA_WITH_SHA256);
        byte[] never = Der.sequence(Der.time(Instant.EPOCH), Der.time(Instant.EPOCH));
        return Der.sequence(
                Der.sequence(Der.integer(1), algorithm, name, never, name, fields.get(keyAt)),
                algorithm,
                Der.bits(new byte[1]));
    }

    private static byte[] extensions(List<String> hosts) {
        byte[][] names = hosts.stream().map(Pkix::alternativeName).toArray(byte[][]::new);
        return Der.sequence(Der.sequence(SUBJECT_ALT_NAME, Der.octets(Der.sequence(names))));
    }

    static boolean isIp(String host) {
        return host.matches("\\d+(\\.\\d+){3}|.*:.*");
    }

    private static byte[] alternativeName(String host) {
        return isIp(host)
                ? Der.taggedString(IP_ADDRESS, InetAddress.ofLiteral(host).getAddress())
                : Der.taggedString(DNS_NAME, host.getBytes(US_ASCII));
    }

    private static byte[] signed(byte[] content, KeyPair key) throws IOException {
        try {
            Signature signature = Signature.getInstance("SHA256withECDSA");
            signature.initSign(key.getPrivate());
            signature.update(content);
            return Der.sequence(content, Der.sequence(ECDSA_WITH_SHA256), Der.bits(signature.sign()));
        } catch (GeneralSecurityException e) {
            throw new IOException("cannot sign: " + e.getMessage(), e);
        }
    }
}
