package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.SecretFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Optional;

/** The kubelet's layout for a certificate that rotates: dated files, and a link to the one in use. */
public record IdentityStore(Path folder, String purpose) {
    private static final DateTimeFormatter DATE =
            DateTimeFormatter.ofPattern("yyyy-MM-dd-HH-mm-ss").withZone(ZoneOffset.UTC);

    public static IdentityStore client(Path folder) {
        return new IdentityStore(folder, "client");
    }

    static IdentityStore server(Path folder) {
        return new IdentityStore(folder, "server");
    }

    /** The link to the file in use, which holds both the certificate and the key. */
    public Path current() {
        return folder.resolve("kubelet-" + purpose + "-current.pem");
    }

    /** Empty if the file is missing or broken, since either way a new certificate is needed. */
    public Optional<Identity> read() {
        try {
            return Optional.of(Identity.parse(Files.readString(current(), ISO_8859_1)));
        } catch (IOException _) {
            return Optional.empty();
        }
    }

    /** Stores the identity, keeps the previous file, and removes older ones. */
    public void write(Identity identity) throws IOException {
        Path dated = folder.resolve("kubelet-" + purpose + "-" + DATE.format(Instant.now()) + ".pem");
        Path before = Files.exists(current()) ? current().toRealPath().getFileName() : dated.getFileName();
        SecretFile.write(dated, identity.chainPem() + identity.keyPem());
        Path draft = folder.resolve("kubelet-" + purpose + "-updated.pem");
        Files.deleteIfExists(draft);
        Files.move(Files.createSymbolicLink(draft, dated), current(), ATOMIC_MOVE);
        for (Path file : Directories.list(folder)) {
            if (Directories.nameOf(file).matches("kubelet-" + purpose + "-[\\d-]+\\.pem")
                    && !file.equals(dated)
                    && !file.endsWith(before)) {
                Files.deleteIfExists(file);
            }
        }
    }
}
