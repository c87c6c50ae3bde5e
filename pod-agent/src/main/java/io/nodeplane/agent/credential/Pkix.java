package io.nodeplane.agent.credential;

import java.io.IOException;
import java.io.StringReader;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.X500NameBuilder;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.Extensions;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.operator.ContentSigner;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.pkcs.jcajce.JcaPKCS10CertificationRequestBuilder;

/** The encodings that the JDK does not offer. It is a class of its own so that Bouncy Castle loads only when needed. */
final class Pkix {
    private static final Duration SELF_SIGNED_LIFE = Duration.ofDays(365);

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

    /** A signing request for the node, in PEM. A client's has no hosts. */
    static String request(KeyPair key, String nodeName, List<String> hosts) throws IOException {
        X500Name subject = new X500NameBuilder()
                .addRDN(BCStyle.O, "system:nodes")
                .addRDN(BCStyle.CN, "system:node:" + nodeName)
                .build();
        var request = new JcaPKCS10CertificationRequestBuilder(subject, key.getPublic());
        if (!hosts.isEmpty()) {
            request.addAttribute(
                    PKCSObjectIdentifiers.pkcs_9_at_extensionRequest, new Extensions(alternativeNames(hosts)));
        }
        return Identity.block("CERTIFICATE REQUEST", request.build(signer(key)).getEncoded());
    }

    static Identity selfSigned(String nodeName, List<String> hosts) throws IOException {
        KeyPair key = newKey();
        Instant start = Instant.now().minus(Duration.ofHours(1));
        X500Name subject = new X500NameBuilder().addRDN(BCStyle.CN, nodeName).build();
        byte[] der = new JcaX509v3CertificateBuilder(
                        subject,
                        BigInteger.valueOf(start.toEpochMilli()),
                        Date.from(start),
                        Date.from(start.plus(SELF_SIGNED_LIFE)),
                        subject,
                        key.getPublic())
                .addExtension(alternativeNames(hosts))
                .build(signer(key))
                .getEncoded();
        return new Identity(Identity.certificates(Identity.block("CERTIFICATE", der)), key.getPrivate());
    }

    static byte[] toPkcs8(String block) throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(block))) {
            if (parser.readObject() instanceof PEMKeyPair pair) {
                return pair.getPrivateKeyInfo().getEncoded();
            }
            throw new IOException("the private key cannot be read");
        }
    }

    private static Extension alternativeNames(List<String> hosts) throws IOException {
        GeneralName[] names = hosts.stream()
                .map(host -> new GeneralName(
                        host.matches("[\\d.]+|.*:.*") ? GeneralName.iPAddress : GeneralName.dNSName, host))
                .toArray(GeneralName[]::new);
        return Extension.create(Extension.subjectAlternativeName, false, new GeneralNames(names));
    }

    private static ContentSigner signer(KeyPair key) throws IOException {
        try {
            return new JcaContentSignerBuilder("SHA256withECDSA").build(key.getPrivate());
        } catch (OperatorCreationException e) {
            throw new IOException("cannot sign: " + e.getMessage(), e);
        }
    }
}
