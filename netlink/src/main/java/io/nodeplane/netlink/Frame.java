package io.nodeplane.netlink;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** One message as it stands in a received datagram. */
record Frame(int type, int flags, int sequence, int port, Reply body) {
    static final int HEADER = 16;

    private static final int NLMSG_ERROR = 2;
    private static final int NLMSG_DONE = 3;
    private static final int NLM_F_DUMP_INTR = 0x10;
    private static final int NLM_F_CAPPED = 0x100;
    private static final int NLM_F_ACK_TLVS = 0x200;
    private static final int NLMSGERR_ATTR_MSG = 1;

    static int align(int size) {
        return (size + 3) & ~3;
    }

    static List<Frame> split(ByteBuffer datagram) throws NetlinkException {
        List<Frame> frames = new ArrayList<>();
        int at = 0;
        while (at < datagram.limit()) {
            int length = datagram.limit() - at < HEADER ? 0 : datagram.getInt(at);
            if (length < HEADER || length > datagram.limit() - at) {
                throw NetlinkException.malformed("a message overruns its datagram");
            }
            frames.add(new Frame(
                    Short.toUnsignedInt(datagram.getShort(at + 4)),
                    Short.toUnsignedInt(datagram.getShort(at + 6)),
                    datagram.getInt(at + 8),
                    datagram.getInt(at + 12),
                    new Reply(datagram.slice(at + HEADER, length - HEADER))));
            at += align(length);
        }
        return frames;
    }

    /** Whether this is the final reply to a request: an acknowledgement, an error, or the end of a dump. */
    boolean isVerdict() {
        return type == NLMSG_ERROR || type == NLMSG_DONE;
    }

    boolean dumpWasInterrupted() {
        return (flags & NLM_F_DUMP_INTR) != 0;
    }

    /** The error number of a final reply, 0 for success. */
    int errno() throws NetlinkException {
        return -body.header(4).getInt();
    }

    /** The text that the kernel attached to a final reply, or empty. */
    String explanation() throws NetlinkException {
        if ((flags & NLM_F_ACK_TLVS) == 0) {
            return "";
        }
        int echoedRequest = 0;
        if (type == NLMSG_ERROR) {
            echoedRequest =
                    (flags & NLM_F_CAPPED) != 0 ? HEADER : align(body.header(8).getInt(4));
        }
        Attributes details = body.attributesAfter(4 + echoedRequest);
        return details.has(NLMSGERR_ATTR_MSG) ? details.string(NLMSGERR_ATTR_MSG) : "";
    }
}
