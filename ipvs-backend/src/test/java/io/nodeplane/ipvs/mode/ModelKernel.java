package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Transport;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** The kernel in memory, behind netlink sockets. Like the real one, it judges each message of a datagram alone. */
final class ModelKernel {
    private static final int NLMSG_ERROR = 2;
    private static final int NLMSG_DONE = 3;
    private static final int NLM_F_DUMP = 0x300;
    private static final int NLMSG_HDRLEN = 16;
    private static final int ENOMEM = 12;
    private static final int ENOBUFS = 105;

    /** A request, without its netlink header. */
    record Message(int type, int flags, ByteBuffer payload) {
        Wire attributesAfter(int headerSize) {
            byte[] bytes = new byte[payload.limit()];
            payload.get(0, bytes);
            return new Wire(bytes, headerSize);
        }

        boolean isDump() {
            return (flags & NLM_F_DUMP) == NLM_F_DUMP;
        }
    }

    /** What stands behind one netlink protocol. */
    interface Subsystem {
        boolean isWrite(Message message);

        /** Returns the payloads of the replies, or throws a {@link Wire.Refusal}. */
        List<byte[]> handle(Message message);
    }

    enum Fault {
        /** One write is refused, and those behind it in the datagram take effect. */
        REFUSED,
        /** The whole datagram takes effect, and its acknowledgements are lost. */
        UNACKNOWLEDGED,
        /** This write and all later ones have no effect, as if the process had died. */
        CRASH
    }

    final ModelRules rules;
    final ModelIpvs ipvs = new ModelIpvs();
    final ModelSets sets;
    final ModelLinks links = new ModelLinks();

    /** The messages so far that asked for a change, whether or not they made one. */
    int writes;

    private int faultyWrite = Integer.MAX_VALUE;
    private Fault fault = Fault.REFUSED;

    ModelKernel(IpFamily family) {
        rules = new ModelRules(family);
        sets = new ModelSets(rules::usesSet);
    }

    IpvsKernel connect() {
        return new IpvsKernel(
                protocol -> new Netlink(new ModelSocket(
                        switch (protocol) {
                            case Netlink.NETLINK_GENERIC -> ipvs;
                            case Netlink.NETLINK_NETFILTER -> sets;
                            default -> links;
                        })),
                () -> ipvs.loaded);
    }

    void failAfter(int goodWrites, Fault how) {
        faultyWrite = writes + goodWrites;
        fault = how;
    }

    void heal() {
        faultyWrite = Integer.MAX_VALUE;
    }

    /** All that netlink can change, one line for each object. */
    List<String> state() {
        return Stream.of(ipvs.describe(), sets.describe(), links.describe())
                .flatMap(lines -> lines)
                .sorted()
                .toList();
    }

    private final class ModelSocket implements Transport {
        private final Subsystem subsystem;
        private final Deque<byte[]> unread = new ArrayDeque<>();
        private boolean overrun;

        ModelSocket(Subsystem subsystem) {
            this.subsystem = subsystem;
        }

        @Override
        public void send(ByteBuffer datagram) {
            for (int at = 0; at < datagram.limit(); at += datagram.getInt(at)) {
                byte[] payload = new byte[datagram.getInt(at) - NLMSG_HDRLEN];
                datagram.get(at + NLMSG_HDRLEN, payload);
                answer(
                        new Message(datagram.getShort(at + 4), datagram.getShort(at + 6), Wire.host(payload)),
                        datagram.getInt(at + 8));
            }
        }

        @Override
        public ByteBuffer receive() throws NetlinkException {
            if (overrun) {
                throw new NetlinkException("read from netlink", ENOBUFS, "");
            }
            return Wire.host(unread.remove());
        }

        @Override
        public void close() {
            unread.clear();
            overrun = false;
        }

        private void answer(Message message, int sequence) {
            try {
                if (subsystem.isWrite(message)) {
                    injectFault(writes++);
                }
                subsystem.handle(message).forEach(reply -> queue(message.type(), sequence, reply));
                queue(message.isDump() ? NLMSG_DONE : NLMSG_ERROR, sequence, Wire.hostInt(0));
            } catch (Wire.Refusal refusal) {
                queue(NLMSG_ERROR, sequence, Wire.hostInt(-refusal.errno));
            }
        }

        private void injectFault(int write) {
            boolean strikes = fault == Fault.CRASH ? write >= faultyWrite : write == faultyWrite;
            overrun |= strikes && fault == Fault.UNACKNOWLEDGED;
            Wire.Refusal.unless(!strikes || fault == Fault.UNACKNOWLEDGED, ENOMEM);
        }

        private void queue(int type, int sequence, byte[] payload) {
            unread.add(Wire.host(new byte[NLMSG_HDRLEN + payload.length])
                    .putInt(NLMSG_HDRLEN + payload.length)
                    .putShort((short) type)
                    .putShort((short) 0)
                    .putInt(sequence)
                    .putInt(0)
                    .put(payload)
                    .array());
        }
    }
}
