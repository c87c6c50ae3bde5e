package io.nodeplane.agent.log;

import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;

/**
 * One line of a log file: a time, a stream, a tag and the text.
 *
 * @param partial whether the next record continues the container's line
 * @param text one character for each byte
 */
record LogRecord(Instant time, boolean partial, String text) {
    /** Java reads years of ten digits, but cannot print them all. */
private static final Instant TOO_LATE = Instant.parse("+10000-01-01T00:00:00Z");

/** The line has no line feed. Empty if it is not a record, as after a disk ran full. */
    static Optional<LogRecord> parse(String line) {
        String[] fields = line.split(" ", 4);
        if (fields.length < 4 || !(fields[1].equals("stdout") || fields[1].equals("stderr"))) {
            return Optional.empty();
        }
        try {
            return Optional.of(new LogRecord(Instant.parse(fields[0]), fields[2].startsWith("P"), fields[3])).filter(record -> record.time().isBefore(TOO_LATE));
        } catch (DateTimeParseException _) {
            return Optional.empty();
        }
    }
}
