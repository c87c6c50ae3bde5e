package io.nodeplane.kube.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Optional;

/** PEM text that a kubeconfig gives inline or as a file. A file may change, so it is read each time. */
@FunctionalInterface
interface PemSource {
    PemSource NONE = Optional::empty;

    /** Throws {@link IllegalArgumentException} for inline text that is not base64. */
    Optional<String> read() throws IOException;

    /** The inline text comes first. Either may be empty. */
    static PemSource of(String inline, String file) {
        if (!inline.isEmpty()) {
            return () -> Optional.of(
                    inline.contains("-----BEGIN")
                            ? inline
                            : new String(Base64.getMimeDecoder().decode(inline), ISO_8859_1));
        }
        return file.isEmpty() ? NONE : () -> Optional.of(readFile(Path.of(file)));
    }

    private static String readFile(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw new IOException("cannot read " + file + "; check the path and the mounts");
        }
        return Files.readString(file, ISO_8859_1);
    }
}
