package io.nodeplane.cri.log;

import io.nodeplane.agent.host.Directories;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;

/**
 * The log of one container attempt: the live file, and beside it those rotated away, each with the time in its name.
 */
record LogFiles(Path live) {
    static final String COMPRESSED = ".gz";

    private static final DateTimeFormatter STAMP =
            DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss").withZone(ZoneOffset.UTC);

    /** The rotated files, oldest first. Compressed ones are named without their suffix. */
    List<Path> rotated() throws IOException {
        Pattern name = Pattern.compile("(" + Pattern.quote(Directories.nameOf(live)) + "\\.\\d{8}-\\d{6})(\\.gz)?");
        return Directories.list(live.resolveSibling("")).stream()
                .map(file -> name.matcher(Directories.nameOf(file)))
                .filter(Matcher::matches)
                .map(found -> live.resolveSibling(found.group(1)))
                .distinct()
                .toList();
    }

    /**
     * The name for the next rotated file. It sorts after all earlier ones, even within a second or if the clock went
     * back.
     */
    Path nextName(Instant now) throws IOException {
        String prefix = Directories.nameOf(live) + ".";
        Instant earliest = rotated().reversed().stream()
                .findFirst()
                .map(last -> Directories.nameOf(last).substring(prefix.length()))
                .map(stamp -> STAMP.parse(stamp, Instant::from).plusSeconds(1))
                .orElse(now);
        return live.resolveSibling(prefix + STAMP.format(Collections.max(List.of(now, earliest))));
    }

    static Path compressed(Path rotated) {
        return rotated.resolveSibling(Directories.nameOf(rotated) + COMPRESSED);
    }

    /** Opens a rotated file, which may get compressed at any moment. */
    static InputStream open(Path rotated) throws IOException {
        try {
            return Files.newInputStream(rotated);
        } catch (NoSuchFileException _) {
            return new GZIPInputStream(Files.newInputStream(compressed(rotated)));
        }
    }
}
