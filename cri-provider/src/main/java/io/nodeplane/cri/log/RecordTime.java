package io.nodeplane.cri.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Arrays;

/** The timestamp of the current log record. Parsing is slow, so it is done only when the minute or the zone changes. */
final class RecordTime {
    private static final DateTimeFormatter STAMP =
            DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm':00.000000000Z '").withZone(ZoneOffset.UTC);
    private static final int SECONDS_AT = "2026-01-02T15:04:".length();
    private static final int FRACTION_AT = "2026-01-02T15:04:05.".length();
    private static final int NANO_DIGITS = 9;

    private byte[] minuteText = {};
    private byte[] zoneText = {};
    private long minuteStart;
    private byte[] stamp = {};
    private int seconds;
    private int nanos;

    /** Says whether the bytes are a time in RFC 3339. */
    boolean read(byte[] line, int start, int end) {
        int at = start + SECONDS_AT;
        if (end - start < FRACTION_AT || !isDigit(line[at]) || !isDigit(line[at + 1])) {
            return false;
        }
        seconds = 10 * (line[at] - '0') + line[at + 1] - '0';
        at += line[at + 2] == '.' ? 3 : 2;
        nanos = 0;
        for (int digit = 0; digit < NANO_DIGITS; digit++) {
            nanos = 10 * nanos + (at < end && isDigit(line[at]) ? line[at++] - '0' : 0);
        }
        boolean sameMinute = Arrays.equals(line, start, start + SECONDS_AT, minuteText, 0, minuteText.length)
                && Arrays.equals(line, at, end, zoneText, 0, zoneText.length);
        return seconds < 60
                && (sameMinute
                        || enterMinute(
                                Arrays.copyOfRange(line, start, start + SECONDS_AT),
                                Arrays.copyOfRange(line, at, end)));
    }

    boolean isBefore(Instant other) {
        long second = minuteStart + seconds;
        return second < other.getEpochSecond() || (second == other.getEpochSecond() && nanos < other.getNano());
    }

    /** The timestamp in UTC, with nine decimals and a trailing space. The next call overwrites the array. */
    byte[] stamp() {
        int end = stamp.length - "Z ".length();
        writeDigits(nanos, end, NANO_DIGITS);
        writeDigits(seconds, end - NANO_DIGITS - 1, 2);
        return stamp;
    }

    private boolean enterMinute(byte[] minute, byte[] zone) {
        try {
            Instant start = Instant.parse(new String(minute, ISO_8859_1) + "00" + new String(zone, ISO_8859_1));
            minuteStart = start.getEpochSecond();
            stamp = STAMP.format(start).getBytes(ISO_8859_1);
            minuteText = minute;
            zoneText = zone;
            return true;
        } catch (DateTimeParseException _) {
            return false;
        }
    }

    private void writeDigits(int number, int end, int count) {
        int rest = number;
        for (int at = end - 1; at >= end - count; at--) {
            stamp[at] = (byte) ('0' + rest % 10);
            rest /= 10;
        }
    }

    private static boolean isDigit(byte character) {
        return character >= '0' && character <= '9';
    }
}
