package io.nodeplane.cri.log;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/**
 * Turns the bytes of log files into what the container printed.
 *
 * <p>A record is a line with a time, a stream, a tag and the text. Anything else, as a full disk leaves it, is passed over.
 * Most of a query's work is done here, so nothing is allocated for a record.
 */
final class LogDecoder {
    /** A runtime splits lines far below this. */
    private static final int LONGEST_RECORD = 4 << 20;

    private static final byte[] STDOUT = " stdout ".getBytes(US_ASCII);
    private static final byte[] STDERR = " stderr ".getBytes(US_ASCII);
    private static final byte[] LINE_FEED = {'\n'};

    private final LogQuery query;
    private final RecordTime time = new RecordTime();
    private final ByteArrayOutputStream unfinished = new ByteArrayOutputStream();
    private long room;
    private boolean inLine;

    LogDecoder(LogQuery query) {
        this.query = query;
        this.room = query.mostBytes();
    }

    boolean isFull() {
        return room == 0;
    }

    /** A half-written record is kept for the next call. */
    void decode(byte[] block, int length, ByteArrayOutputStream out) {
        int start = 0;
        for (int end = find('\n', block, 0, length); end < length; end = find('\n', block, start, length)) {
            if (unfinished.size() == 0) {
                print(block, start, end, out);
            } else {
                unfinished.write(block, start, end - start);
                print(unfinished.toByteArray(), 0, unfinished.size(), out);
                unfinished.reset();
            }
            start = end + 1;
        }
        if (unfinished.size() < LONGEST_RECORD) {
            unfinished.write(block, start, length - start);
        }
    }

    private void print(byte[] line, int start, int end, ByteArrayOutputStream out) {
        int stream = find(' ', line, start, end);
        int tag = stream + STDOUT.length;
        if (tag >= end || !time.read(line, start, stream) || time.isBefore(query.since())) {
            return;
        }
        int text = find(' ', line, tag, end) + 1;
        if (text > end || !(holds(line, stream, STDOUT) || holds(line, stream, STDERR))) {
            return;
        }
        if (query.timestamps() && !inLine) {
            byte[] stamp = time.stamp();
            emit(stamp, 0, stamp.length, out);
        }
        emit(line, text, end, out);
        inLine = line[tag] == 'P';
        if (!inLine) {
            emit(LINE_FEED, 0, 1, out);
        }
    }

    private void emit(byte[] bytes, int start, int end, ByteArrayOutputStream out) {
        int length = (int) Math.min(end - start, room);
        out.write(bytes, start, length);
        room -= length;
    }

    private static boolean holds(byte[] line, int at, byte[] word) {
        return Arrays.equals(line, at, at + word.length, word, 0, word.length);
    }

    /** The index of the character, or {@code end} if it is not found. */
    private static int find(char wanted, byte[] bytes, int start, int end) {
        int at = start;
        while (at < end && bytes[at] != wanted) {
            at++;
        }
        return at;
    }
}
