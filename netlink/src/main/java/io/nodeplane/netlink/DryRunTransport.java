package io.nodeplane.netlink;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;

/** A fake kernel that holds nothing and acknowledges every request. The requests are written to a stream. */
final class DryRunTransport implements Transport {
    private static final int NLMSG_DONE = 3;

    private final OutputStream out;
    private final byte[] sent = new byte[32 * 1024];
    private final ByteBuffer verdicts = Request.hostOrder(32 * 1024);

    DryRunTransport(OutputStream out) {
        this.out = out;
    }

    @Override
    public void send(ByteBuffer datagram) throws NetlinkException {
        verdicts.clear();
        for (Frame frame : Frame.split(datagram)) {
            verdicts.putInt(Frame.HEADER + 4)
                    .putShort((short) NLMSG_DONE)
                    .putShort((short) 0)
                    .putInt(frame.sequence())
                    .putInt(0)
                    .putInt(0);
        }
        datagram.get(0, sent, 0, datagram.limit());
        try {
            out.write(sent, 0, datagram.limit());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public ByteBuffer receive() {
        return verdicts.flip();
    }

    @Override
    public void close() {}
}
