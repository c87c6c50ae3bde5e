package io.nodeplane.document;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.LineNumberReader;
import java.io.Reader;
import java.nio.charset.Charset;

/** The characters of a file as editors save it: UTF-8 or UTF-16, with or without a byte order mark. */
final class Text extends Reader {
    private static final char BYTE_ORDER_MARK = '\uFEFF';

    private final byte[] bytes;
    private final Reader decoded;
    private char first;
    private char previous = '\n';
    private int sinceValue;

    Text(byte[] bytes) {
        this.bytes = bytes;
        this.decoded = new InputStreamReader(
                new ByteArrayInputStream(bytes), charsetOf(bytes).newDecoder());
    }

    Charset charset() {
        return charsetOf(bytes);
    }

    /** The scanner holds a whole value in memory before it shows it, so only its reader can stop a huge one. */
    void startValue() {
        sinceValue = 0;
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
        if (sinceValue > Limits.VALUE_MEBIBYTES << 20) {
            throw new IOException(
                    "a value or a run of comments here is longer than " + Limits.VALUE_MEBIBYTES + " MiB");
        }
        int count;
        int kept;
        do {
            count = decoded.read(buffer, offset, length);
            kept = tidy(buffer, offset, count);
        } while (count > 0 && kept == 0);
        sinceValue += kept;
        return count < 0 ? count : kept;
    }

    /** The first line with this character, or 0. Bytes that are no text count as U+FFFD. */
    int lineOf(int character) {
        try (LineNumberReader lines =
                new LineNumberReader(new InputStreamReader(new ByteArrayInputStream(bytes), charset()))) {
            int read;
            do {
                read = lines.read();
            } while (read >= 0 && read != character);
            return read < 0 ? 0 : lines.getLineNumber() + 1;
        } catch (IOException e) {
            throw new AssertionError("the bytes are in memory", e);
        }
    }

    @Override
    public void close() {}

    private int tidy(char[] buffer, int offset, int count) {
        int end = offset;
        for (int i = offset; i < offset + count; i++) {
            char c = buffer[i];
            // Files that were joined with cat have a mark at the start of each part.
            if (c == BYTE_ORDER_MARK && previous == '\n') {
                continue;
            }
            if (first == 0 && c > ' ') {
                first = c;
            }
            // JSON is YAML, except that it may be indented with tabs. It cannot hold a raw tab anywhere else.
            buffer[end++] = c == '\t' && (first == '{' || first == 0) ? ' ' : c;
            previous = c;
        }
        return end - offset;
    }

    /** A YAML file starts with a byte order mark or an ASCII character, so its first two bytes tell. */
    private static Charset charsetOf(byte[] bytes) {
        if (bytes.length < 2) {
            return UTF_8;
        }
        if (bytes[0] == 0 || (bytes[0] == (byte) 0xfe && bytes[1] == (byte) 0xff)) {
            return UTF_16BE;
        }
        if (bytes[1] == 0 || (bytes[0] == (byte) 0xff && bytes[1] == (byte) 0xfe)) {
            return UTF_16LE;
        }
        return UTF_8;
    }
}
