package io.nodeplane.lab;

import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/** The lab's certificate authority. */
public record Authority(Path certificate, Path key) {
    private static final DateTimeFormatter OPENSSL_TIME =
            DateTimeFormatter.ofPattern("yyyyMMddHHmmss'Z'").withZone(ZoneOffset.UTC);

    /** A certificate with its private key. */
    public record Identity(Path certificate, Path key) {
        public String asKubeconfigUser() {
            return "client-certificate: " + certificate + ", client-key: " + key;
        }
    }

    void create() {
        Shell.script(
                Scratch.folder("authority"),
                "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -days 2 -keyout %s -out %s"
                        .formatted(key, certificate));
    }

    /** A new key, certified for a day for a subject such as {@code /O=group/CN=user}. */
    public Identity issue(String subject) {
        Path folder = Scratch.folder("identity");
        Shell.script(folder, """
                openssl ecparam -name prime256v1 -genkey -noout -out key.pem
                openssl req -x509 -key key.pem -subj '%s' -days 1 -CA %s -CAkey %s -out cert.pem \\
                  -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth
                """.formatted(subject, certificate, key));
        return new Identity(folder.resolve("cert.pem"), folder.resolve("key.pem"));
    }

    /** Answers a certificate request, both in PEM. The usage is {@code clientAuth} or {@code serverAuth}. */
    public String sign(String request, String usage, Instant expiry) {
        Path folder = Scratch.folder("signing");
        Scratch.write(folder.resolve("request.pem"), request);
        // Only "openssl ca" takes a lifetime of less than a day, and it wants all of this.
        Scratch.write(folder.resolve("config"), """
                [ca]
                default_ca = lab
                [lab]
                database = index
                new_certs_dir = .
                rand_serial = yes
                default_md = sha256
                copy_extensions = copy
                policy = policy
                x509_extensions = extensions
                [policy]
                organizationName = supplied
                commonName = supplied
                [extensions]
                extendedKeyUsage = %s
                """.formatted(usage));
        Shell.script(folder, """
                touch index
                openssl ca -batch -notext -config config -cert %s -keyfile %s -enddate %s -in request.pem -out cert.pem
                """.formatted(certificate, key, OPENSSL_TIME.format(expiry)));
        return Scratch.read(folder.resolve("cert.pem"));
    }
}
