package io.nodeplane.agent.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.StringTokenizer;

/** Reads the small text files of proc and sysfs. */
public final class KernelFiles {
    private KernelFiles() {}

    /** The file's text, or empty if it cannot be read. */
    public static String text(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            // Buffered, because a sysctl gives its whole value to the first read, and nothing to a second.
            return new String(new BufferedInputStream(in).readAllBytes(), UTF_8).strip();
        } catch (IOException _) {
            return "";
        }
    }

    /** The number in the file, or zero if there is none. */
    public static long number(Path file) {
        return parse(text(file));
    }

    /** Reads a file with a name and a number on each line. */
    public static Map<String, Long> table(Path file) {
        Map<String, Long> table = new HashMap<>();
        text(file)
                .lines()
                .map(StringTokenizer::new)
                .filter(words -> words.countTokens() >= 2)
                .forEach(words -> table.put(words.nextToken(), parse(words.nextToken())));
        return table;
    }

    private static long parse(String text) {
        try {
            return Long.parseLong(text);
        } catch (NumberFormatException _) {
            return 0;
        }
    }
}
