package io.nodeplane.agent.credential;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.document.Der;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigInteger;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.bouncycastle.asn1.ASN1Sequence;
import org.bouncycastle.asn1.DEROctetString;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.Time;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.operator.jcajce.JcaContentVerifierProviderBuilder;
import org.bouncycastle.pkcs.PKCS10CertificationRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bouncy Castle is the independent reader and writer. */
class PkixTest {
    private static final List<String> HOSTS = List.of("node-a", "192.0.2.1", "2001:db8::1", "42");

    @Test
    void aServersRequestNamesTheNodeAndItsHosts() throws Exception {
        KeyPair key = Pkix.newKey();

        PKCS10CertificationRequest request = read(Pkix.request(key, "node-a", HOSTS));

        assertThat(request.isSignatureValid(new JcaContentVerifierProviderBuilder().build(key.getPublic())))
                .isTrue();
        assertThat(request.getSubject()).hasToString("O=system:nodes,CN=system:node:node-a");
        assertThat(GeneralNames.fromExtensions(request.getRequestedExtensions(), Extension.subjectAlternativeName)
                        .getNames())
                .containsExactly(
                        new GeneralName(GeneralName.dNSName, "node-a"),
                        new GeneralName(GeneralName.iPAddress, "192.0.2.1"),
                        new GeneralName(GeneralName.iPAddress, "2001:db8::1"),
                        new GeneralName(GeneralName.dNSName, "42"));
    }

    @Test
    void aClientsRequestAsksForNoExtension() throws IOException {
        assertThat(read(Pkix.request(Pkix.newKey(), "node-a", List.of())).getAttributes())
                .isEmpty();
    }

    @Test
    void aSelfSignedCertificateIsValidNowForItsHosts() throws Exception {
        X509Certificate certificate = Pkix.selfSigned("node-a", HOSTS).chain().getFirst();

        certificate.verify(certificate.getPublicKey());
        certificate.checkValidity();
        assertThat(certificate.getSubjectAlternativeNames())
                .map(name -> String.valueOf(name.get(1)))
                .containsExactly("node-a", "192.0.2.1", "2001:db8:0:0:0:0:0:1", "42");
    }

    @ParameterizedTest
    @CsvSource({"RSA, 2048, RSA", "RSA, 4096, RSA", "EC, 256, ECDSA", "EC, 384, ECDSA", "EC, 521, ECDSA"})
    void keysInTheOlderFormsAreRead(String algorithm, int bits, String signature) throws Exception {
        KeyPair key = generate(algorithm, bits);
        X500Name name = new X500Name("CN=a");
        Date now = Date.from(Instant.now());
        String certificate = pem(new JcaX509v3CertificateBuilder(name, BigInteger.ONE, now, now, name, key.getPublic())
                .build(new JcaContentSignerBuilder("SHA256with" + signature).build(key.getPrivate())));
        String older = pem(key.getPrivate());

        assertThat(older).startsWith("-----BEGIN " + algorithm + " PRIVATE KEY-----");
        assertThat(Identity.parse(certificate + older).key()).isEqualTo(key.getPrivate());
    }

    @Test
    void aKeyOfAnotherKindIsRefused() throws Exception {
        String mixed = Pkix.selfSigned("a", HOSTS).chainPem()
                + pem(generate("RSA", 2048).getPrivate());

        assertThatThrownBy(() -> Identity.parse(mixed)).hasMessageContaining("not of the certificate's kind");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 127, 128, 255, 256, 65_535, 65_536})
    void lengthsTakeTheirShortestForm(int length) throws IOException {
        byte[] expected = new DEROctetString(new byte[length]).getEncoded();
        byte[] sequence = Der.sequence(Der.octets(new byte[length]), Der.integer(1));

        assertThat(ASN1Sequence.getInstance(sequence).getEncoded()).isEqualTo(sequence);
        assertThat(Der.elementsOf(sequence).getFirst()).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1970-01-01T00:00:00Z", "2049-12-31T23:59:59Z", "2050-01-01T00:00:00Z"})
    void timesChangeTheirFormIn2050(String text) throws IOException {
        Instant time = Instant.parse(text);

        assertThat(Der.time(time)).isEqualTo(new Time(Date.from(time)).getEncoded());
    }

    private static KeyPair generate(String algorithm, int bits) throws Exception {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
        generator.initialize(bits);
        return generator.generateKeyPair();
    }

    private static PKCS10CertificationRequest read(String pem) throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(pem))) {
            return (PKCS10CertificationRequest) parser.readObject();
        }
    }

    private static String pem(Object object) throws IOException {
        StringWriter text = new StringWriter();
        try (JcaPEMWriter writer = new JcaPEMWriter(text)) {
            writer.writeObject(object);
        }
        return text.toString();
    }
}
