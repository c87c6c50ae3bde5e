package io.nodeplane.cri.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.Arrays;
import java.util.OptionalLong;
import java.util.concurrent.locks.ReentrantLock;

public final class LogProperties {
    private static final int LONGEST_RECORD = 7;

    private LogProperties() {}

    public static void aFileReadsTheSameInTwoParts(byte[] file) throws IOException {
        String whole = print(true, Long.MAX_VALUE, file);
        int half = file.length / 2;
        assertThat(print(true, Long.MAX_VALUE, Arrays.copyOf(file, half), Arrays.copyOfRange(file, half, file.length)))
                .isEqualTo(whole);
        assertThat(print(true, half, file)).isEqualTo(whole.substring(0, Math.min(half, whole.length())));
    }

    public static void whatAContainerPrintsComesBack(String output) throws IOException {
        StringBuilder file = new StringBuilder();
        for (String line : output.split("\n", -1)) {
            for (int at = 0; at == 0 || at < line.length(); at += LONGEST_RECORD) {
                int end = Math.min(at + LONGEST_RECORD, line.length());
                file.append("2026-01-01T00:00:00.5+01:00 stdout ")
                        .append(end < line.length() ? "P " : "F ")
                        .append(line, at, end)
                        .append('\n');
            }
        }
        assertThat(print(false, Long.MAX_VALUE, file.toString().getBytes(ISO_8859_1)))
                .isEqualTo(output + "\n");
    }

    private static String print(boolean timestamps, long mostBytes, byte[]... parts) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        LogPrinter printer = new LogPrinter(
                new LogQuery(timestamps, Instant.EPOCH, OptionalLong.empty(), mostBytes), out, new ReentrantLock());
        for (byte[] part : parts) {
            printer.drain(new ByteArrayInputStream(part));
        }
        return out.toString(ISO_8859_1);
    }
}
