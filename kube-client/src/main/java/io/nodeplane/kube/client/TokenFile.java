package io.nodeplane.kube.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A bearer token that rotates on disk, and so is read for each request. */
final class TokenFile {
    private static final Logger log = LoggerFactory.getLogger(TokenFile.class);

    private static final int LARGEST_KIBIBYTES = 64;

    private final Path file;
    private volatile String lastGood;

    TokenFile(Path file) throws IOException {
        this.file = file;
        this.lastGood = read(file);
    }

    String current() {
        try {
            lastGood = read(file);
        } catch (IOException e) {
            log.debug("Using the last token: {}", e.getMessage());
        }
        return lastGood;
    }

    /** Whether the text can stand in a header. A refusal further down would quote it in the log. */
    static boolean isToken(String text) {
        return !text.isEmpty() && text.chars().allMatch(c -> c > ' ' && c < 0x7f);
    }

    private static String read(Path file) throws IOException {
        if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
            throw new IOException("cannot read the token file " + file + "; check the path and the mounts");
        }
        if (Files.size(file) > LARGEST_KIBIBYTES << 10) {
            throw new IOException(file + " does not hold a token; it is larger than " + LARGEST_KIBIBYTES + " KiB");
        }
        String token = Files.readString(file, ISO_8859_1).strip();
        if (!isToken(token)) {
            throw new IOException(
                    file + " does not hold a token; it must be one word of ASCII, with no byte order mark");
        }
        return token;
    }
}
