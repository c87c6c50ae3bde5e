package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fabric8.kubernetes.api.model.authentication.UserInfo;
import io.nodeplane.agent.credential.Identity;
import io.nodeplane.document.Pem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.naming.NamingException;
import javax.naming.directory.Attribute;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;
import javax.net.ssl.X509TrustManager;

/** Says who a client certificate stands for. The authority's file is read anew when it changes. */
final class ClientAuthority {
    private record Loaded(FileTime modified, X509TrustManager trust) {}

    private final Path file;
    private Loaded loaded;

    ClientAuthority(Path file) throws IOException {
        this.file = file;
        this.loaded = load(file);
    }

    /** The certificate's user. Empty unless the CA has signed it for client use, and it is valid now. */
    Optional<UserInfo> identify(List<X509Certificate> chain) {
        if (chain.isEmpty()) {
            return Optional.empty();
        }
        try {
            trust().checkClientTrusted(
                            chain.toArray(X509Certificate[]::new),
                            chain.getFirst().getPublicKey().getAlgorithm());
            LdapName subject =
                    new LdapName(chain.getFirst().getSubjectX500Principal().getName());
            UserInfo user = new UserInfo();
            user.setGroups(Stream.concat(values(subject, "O").stream(), Stream.of("system:authenticated"))
                    .toList());
            return values(subject, "CN").reversed().stream().findFirst().map(name -> {
                user.setUsername(name);
                return user;
            });
        } catch (CertificateException | NamingException _) {
            return Optional.empty();
        }
    }

    /** Go puts all of a subject's groups in one component. */
    private static List<String> values(LdapName subject, String type) throws NamingException {
        List<String> values = new ArrayList<>();
        for (Rdn component : subject.getRdns()) {
            Attribute attribute = component.toAttributes().get(type);
            for (int i = 0; attribute != null && i < attribute.size(); i++) {
                values.add(String.valueOf(attribute.get(i)));
            }
        }
        return values;
    }

    private synchronized X509TrustManager trust() {
        try {
            if (!Files.getLastModifiedTime(file).equals(loaded.modified())) {
                loaded = load(file);
            }
        } catch (IOException _) {
            // The file may be half written, so the last good content stays.
        }
        return loaded.trust();
    }

    private static Loaded load(Path file) throws IOException {
        FileTime modified = Files.getLastModifiedTime(file);
        try {
            return new Loaded(modified, Pem.trustIn(Identity.certificates(Files.readString(file, ISO_8859_1))));
        } catch (GeneralSecurityException | IOException e) {
            throw new IOException("authentication.x509.clientCAFile: " + file + ": " + e.getMessage(), e);
        }
    }
}
