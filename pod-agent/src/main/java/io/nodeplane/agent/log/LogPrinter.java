package io.nodeplane.agent.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Optional;

/** Turns the bytes of log files into what the container printed. */
final class LogPrinter {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.nnnnnnnnn'Z '").withZone(ZoneOffset.UTC);

    /** A runtime splits lines far below this. */
    private static final int LONGEST_RECORD = 4 << 20;

    private final LogQuery query;
    private final OutputStream out;
    private final ByteArrayOutputStream record = new ByteArrayOutputStream();
    private final byte[] buffer = new byte[16 << 10];
    private long room;
    private boolean inLine;

    LogPrinter(LogQuery query, OutputStream out) {
        this.query = query;
        this.out = out;
        this.room = query.mostBytes();
    }

    boolean isFull() {
        return room == 0;
    }

    /** Prints all that the file has now. A record that is half written waits for the next call. */
    void drain(InputStream file) throws IOException {
        for (int length = file.read(buffer); length > 0 && !isFull(); length = file.read(buffer)) {
            int start = 0;
            for (int i = 0; i < length; i++) {
                if (buffer[i] == '\n') {
                    record.write(buffer, start, i - start);
                    print(record.toString(ISO_8859_1));
                    record.reset();
                    start = i + 1;
                }
            }
            if (record.size() < LONGEST_RECORD) {
                record.write(buffer, start, length - start);
            }
        }
        out.flush();
    }

    private void print(String line) throws IOException {
        Optional<LogRecord> parsed =
                LogRecord.parse(line).filter(each -> !each.time().isBefore(query.since()));
        if (parsed.isEmpty()) {
            return;
        }
        if (query.timestamps() && !inLine) {
            emit(TIME.format(parsed.get().time()));
        }
        emit(parsed.get().text());
        inLine = parsed.get().partial();
        if (!inLine) {
            emit("\n");
        }
    }

    private void emit(String text) throws IOException {
        byte[] bytes = text.getBytes(ISO_8859_1);
        int length = (int) Math.min(bytes.length, room);
        out.write(bytes, 0, length);
        room -= length;
    }
}
