package io.nodeplane.cri.log;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.locks.Lock;

/**
 * Copies log files to one client.
 *
 * <p>Virtual threads are not preempted, so readers that all decoded at once would hold every carrier, and no probe or
 * status would get one. They take turns instead, a block at a time, and wait for their clients between turns.
 */
final class LogPrinter {
    private static final int BLOCK = 32 << 10;

    private final LogDecoder decoder;
    private final OutputStream out;
    private final Lock turn;
    private final byte[] block = new byte[BLOCK];
    private final ByteArrayOutputStream decoded = new ByteArrayOutputStream();

    LogPrinter(LogQuery query, OutputStream out, Lock turn) {
        this.decoder = new LogDecoder(query);
        this.out = out;
        this.turn = turn;
    }

    boolean isFull() {
        return decoder.isFull();
    }

    /** Prints all that the file has now. */
    void drain(InputStream file) throws IOException {
        while (!isFull() && decodeBlock(file)) {
            decoded.writeTo(out);
            decoded.reset();
        }
        out.flush();
    }

    private boolean decodeBlock(InputStream file) throws IOException {
        turn.lock();
        try {
            int length = file.read(block);
            decoder.decode(block, Math.max(length, 0), decoded);
            return length > 0;
        } finally {
            turn.unlock();
        }
    }
}
