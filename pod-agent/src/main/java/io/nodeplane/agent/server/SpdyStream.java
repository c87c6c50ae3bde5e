package io.nodeplane.agent.server;

import io.netty.buffer.Unpooled;
import io.netty.handler.codec.spdy.DefaultSpdyDataFrame;
import io.netty.handler.codec.spdy.SpdyHeaders;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;

/** One stream of a session, as blocking input and output. */
final class SpdyStream {
    private static final int LARGEST_FRAME = 32 << 10;

    private final SpdySession session;
    private final int id;
    private final SpdyHeaders headers;
    private final Queue<ByteBuffer> received = new ArrayDeque<>();
    private boolean inputEnded;
    private volatile boolean closed;

    SpdyStream(SpdySession session, int id, SpdyHeaders headers) {
        this.session = session;
        this.id = id;
        this.headers = headers;
    }

    /** Empty if the client has not set it. Names are in lower case. */
    String header(String name) {
        return headers.get(name, "").toString();
    }

    InputStream input() {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                return length == 0 ? 0 : take(bytes, offset, length);
            }
        };
    }

    OutputStream output() {
        return new OutputStream() {
            @Override
            public void write(int single) throws IOException {
                write(new byte[] {(byte) single}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                for (int done = 0; done < length; done += LARGEST_FRAME) {
                    if (closed) {
                        throw new IOException("the stream has ended");
                    }
                    session.write(new DefaultSpdyDataFrame(
                            id, Unpooled.copiedBuffer(bytes, offset + done, Math.min(LARGEST_FRAME, length - done))));
                }
            }
        };
    }

    synchronized void receive(byte[] bytes, boolean last) {
        if (!inputEnded && bytes.length > 0) {
            received.add(ByteBuffer.wrap(bytes));
            session.addUnread(bytes.length);
        }
        inputEnded |= last;
        notifyAll();
    }

    /** Ends both directions, and drops what has not been read. */
    synchronized void close() {
        if (!closed) {
            closed = true;
            received.forEach(rest -> session.addUnread(-rest.remaining()));
            received.clear();
            receive(new byte[0], true);
            session.end(id);
        }
    }

    private synchronized int take(byte[] bytes, int offset, int length) throws IOException {
        try {
            while (received.isEmpty() && !inputEnded) {
                wait();
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        ByteBuffer first = received.peek();
        if (first == null) {
            return -1;
        }
        int count = Math.min(length, first.remaining());
        if (!first.get(bytes, offset, count).hasRemaining()) {
            received.remove();
        }
        session.addUnread(-count);
        return count;
    }
}
