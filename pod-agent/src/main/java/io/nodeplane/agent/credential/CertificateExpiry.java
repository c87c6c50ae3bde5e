package io.nodeplane.agent.credential;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.KernelFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One of the node's certificates that has expired, or that is past the time at which it should have been renewed.
 *
 * @param isOver whether it has expired
 */
public record CertificateExpiry(Path file, Instant expiry, boolean isOver) {
    /** A renewal is due before nine tenths of the life are over. */
    private static final int LAST_PART = 10;

    /** Those that the agent's settings name or keep. */
    public static List<CertificateExpiry> of(AgentSettings.Certificates settings, Instant now) {
        Stream<Path> files = Stream.of(
                        Optional.of(IdentityStore.client(settings.folder()).current())
                                .filter(_ -> settings.rotateClient()),
                        settings.servingCertificate()
                                .or(() -> Optional.of(IdentityStore.server(settings.folder())
                                                .current())
                                        .filter(_ -> settings.requestServing())))
                .flatMap(Optional::stream);
        return files.flatMap(file -> in(file, KernelFiles.text(file), now).stream())
                .toList();
    }

    /** Empty if the text's first certificate is in good time, or there is none. */
    public static Optional<CertificateExpiry> in(Path file, String pem, Instant now) {
        try {
            return Identity.certificates(pem).stream().findFirst().flatMap(certificate -> {
                Instant expiry = certificate.getNotAfter().toInstant();
                Instant late =
                        expiry.minus(Duration.between(certificate.getNotBefore().toInstant(), expiry)
                                .dividedBy(LAST_PART));
                return Optional.of(new CertificateExpiry(file, expiry, expiry.isBefore(now)))
                        .filter(_ -> late.isBefore(now));
            });
        } catch (IOException _) {
            return Optional.empty(); // Whatever uses the file reports that.
        }
    }

    @Override
    public String toString() {
        return "the certificate in " + file + (isOver ? " expired at " : " expires at ") + expiry;
    }
}
