package io.nodeplane.netlink;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;

/** A fake kernel that holds nothing and acknowledges every request that asks for it. The requests are written to a stream. */
final class DryRunTransport implements Transport {
    private static final int NLMSG_DONE = 3;
    private static final int NLM_F_ACK = 4;
    private static final int NLM_F_DUMP = 0x300;

    private final OutputStream out;
    private final ByteBuffer verdicts = Request.hostOrder(32 * 1024);

    DryRunTransport(OutputStream out) {
        this.out = out;
    }

    @Override
    public void send(ByteBuffer datagram) throws NetlinkException {
        verdicts.clear();
        for (Frame frame : Frame.split(datagram)) {
            if ((frame.flags() & NLM_F_ACK) == 0 && (frame.flags() & NLM_F_DUMP) != NLM_F_DUMP) {
                continue;
            }
            verdicts.putInt(Frame.HEADER + 4)
                    .putShort((short) NLMSG_DONE)
                    .putShort((short) 0)
                    .putInt(frame.sequence())
                    .putInt(0)
                    .putInt(0);
        }
        byte[] sent = new byte[datagram.limit()];
        datagram.get(0, sent);
        try {
            out.write(sent);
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
