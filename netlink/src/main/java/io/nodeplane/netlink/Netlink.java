package io.nodeplane.netlink;

import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A conversation with one netlink protocol. Not thread-safe.
 *
 * <p>After any failure the socket is dropped and the next call opens a new one, so that half a dump or a late
 * acknowledgement is never taken for the answer to a later request.
 */
public final class Netlink implements AutoCloseable {
    public static final int NETLINK_ROUTE = 0;
    public static final int NETLINK_NETFILTER = 12;
    public static final int NETLINK_GENERIC = 16;

    private static final int NLM_F_ACK = 0x4;
    private static final int NLM_F_DUMP = 0x300;

    /** Each acknowledgement takes about a kilobyte of the socket's receive buffer, which holds 208 by default. */
    private static final int REQUESTS_PER_WRITE = 128;

    private static final int DUMP_ATTEMPTS = 10;
    private static final int NFNL_MSG_BATCH_BEGIN = 16;
    private static final int NFNL_MSG_BATCH_END = 17;

    private final Transport transport;
    private final ByteBuffer outgoing = ByteBuffer.allocateDirect(32 * 1024).order(ByteOrder.nativeOrder());
    private int nextSequence = 1;
    private int port;

    public Netlink(int protocol) {
        this(new KernelSocket(protocol));
    }

    public Netlink(Transport transport) {
        this.transport = transport;
    }

    /** Talks to no kernel: every table reads as empty, and the messages go to the stream. */
    public static Netlink dryRun(OutputStream out) {
        return new Netlink(new DryRunTransport(out));
    }

    public void execute(Request request) throws NetlinkException {
        execute(List.of(request));
    }

    /**
     * Sends the requests in order, many to a write. The kernel judges each alone, so all are sent before the first
     * refusal is thrown.
     *
     * @return how many took effect, which leaves out those that met a tolerated error
     */
    public int execute(List<Request> requests) throws NetlinkException {
        Verdicts verdicts = new Verdicts();
        int sent = 0;
        while (sent < requests.size()) {
            List<Request> batch = nextBatch(requests.subList(sent, requests.size()));
            exchange(batch, _ -> NLM_F_ACK, _ -> {}, verdicts);
            sent += batch.size();
        }
        verdicts.throwFirstRefusal();
        return verdicts.accepted;
    }

    /**
     * Makes all the changes in a netfilter subsystem or, if the kernel refuses one, none. They go in one datagram of any
     * size, as the kernel discards a batch whose end is in another, even though it acknowledges the changes.
     */
    public void commit(int subsystem, List<Request> changes) throws NetlinkException {
        transact(subsystem, changes, List.of(bracket(NFNL_MSG_BATCH_END, subsystem)));
    }

    /** Throws as {@link #commit} would, but sends no end, so that the kernel undoes the changes. */
    public void check(int subsystem, List<Request> changes) throws NetlinkException {
        transact(subsystem, changes, List.of());
    }

    /** The port ID of the last answer, by which the kernel's notifications tell this socket's changes from others'. */
    public int port() {
        return port;
    }

    /** Asks for one object. It is empty when the kernel answers with a tolerated error. */
    public <T> Optional<T> get(Request request, Reply.Decoder<T> decoder) throws NetlinkException {
        List<T> found = new ArrayList<>();
        ask(request, NLM_F_ACK, reply -> decoder.decode(reply).ifPresent(found::add));
        return found.stream().findFirst();
    }

    /** Dumps a table into a list, starting again if the table changed under the dump. */
    public <T> List<T> dump(Request request, Reply.Decoder<T> decoder) throws NetlinkException {
        for (int attempt = 0; attempt < DUMP_ATTEMPTS; attempt++) {
            List<T> found = new ArrayList<>();
            if (stream(request, reply -> decoder.decode(reply).ifPresent(found::add))) {
                return found;
            }
        }
        throw new NetlinkException(
                request.action(), Errno.EINTR, "the table changed during each of " + DUMP_ATTEMPTS + " dumps");
    }

    /**
     * Dumps a table without holding it in memory.
     *
     * @return false if the table changed under the dump, which may then have missed entries
     */
    public boolean stream(Request request, Reply.Handler handler) throws NetlinkException {
        return !ask(request, NLM_F_DUMP, handler).interrupted;
    }

    @Override
    public void close() {
        transport.close();
    }

    private Verdicts ask(Request request, int flags, Reply.Handler handler) throws NetlinkException {
        Verdicts verdicts = new Verdicts();
        exchange(List.of(request), _ -> flags, handler, verdicts);
        verdicts.throwFirstRefusal();
        return verdicts;
    }

    private List<Request> nextBatch(List<Request> waiting) {
        int count = 1;
        int bytes = waiting.getFirst().size();
        while (count < Math.min(waiting.size(), REQUESTS_PER_WRITE)
                && bytes + waiting.get(count).size() <= outgoing.capacity()) {
            bytes += waiting.get(count++).size();
        }
        return waiting.subList(0, count);
    }

    /** Errors come unasked, and an acknowledgement for each change would overrun the socket. So only the last gets one. */
    private void transact(int subsystem, List<Request> changes, List<Request> end) throws NetlinkException {
        if (changes.isEmpty()) {
            return;
        }
        List<Request> batch = new ArrayList<>(List.of(bracket(NFNL_MSG_BATCH_BEGIN, subsystem)));
        batch.addAll(changes);
        batch.addAll(end);
        Verdicts verdicts = new Verdicts();
        exchange(batch, index -> index == changes.size() ? NLM_F_ACK : 0, _ -> {}, verdicts);
        verdicts.throwFirstRefusal();
    }

    private static Request bracket(int type, int subsystem) {
        return new Request("commit a netfilter transaction", type, 0).header(new byte[] {0, 0, 0, (byte) subsystem});
    }

    /** {@code flagsAt} gives each request's flags by its index. One that gets none is answered only if it fails. */
    private void exchange(List<Request> batch, IntUnaryOperator flagsAt, Reply.Handler handler, Verdicts verdicts)
            throws NetlinkException {
        int firstSequence = nextSequence;
        int unanswered = 1;
        try {
            unanswered = send(batch, flagsAt);
            while (unanswered > 0) {
                for (Frame frame : Frame.split(receive(batch.size() > REQUESTS_PER_WRITE))) {
                    int index = frame.sequence() - firstSequence;
                    if (index < 0 || index >= batch.size()) {
                        continue;
                    }
                    port = frame.port();
                    verdicts.interrupted |= frame.dumpWasInterrupted();
                    if (!frame.isVerdict()) {
                        handler.accept(frame.body());
                        continue;
                    }
                    verdicts.add(batch.get(index), frame);
                    if (flagsAt.applyAsInt(index) != 0) {
                        unanswered--;
                    } else {
                        verdicts.throwFirstRefusal(); // The kernel may give up on the rest, and never answer it.
                    }
                }
            }
        } finally {
            if (unanswered > 0) {
                transport.close();
            }
        }
    }

    /** Returns how many answers to wait for. */
    private int send(List<Request> batch, IntUnaryOperator flagsAt) throws NetlinkException {
        long size = 0;
        for (Request request : batch) {
            size += request.size();
        }
        if (size <= outgoing.capacity()) {
            return send(batch, flagsAt, outgoing.clear());
        }
        try (Arena arena = Arena.ofConfined()) {
            return send(batch, flagsAt, arena.allocate(size).asByteBuffer().order(ByteOrder.nativeOrder()));
        }
    }

    private int send(List<Request> batch, IntUnaryOperator flagsAt, ByteBuffer datagram) throws NetlinkException {
        int answers = 0;
        for (int index = 0; index < batch.size(); index++) {
            int flags = flagsAt.applyAsInt(index);
            batch.get(index).writeTo(datagram, flags, nextSequence++);
            answers += flags == 0 ? 0 : 1;
        }
        transport.send(datagram.flip());
        return answers;
    }

    /** The errors of a long transaction can overrun the socket. The first of them is still there, and names the cause. */
    private ByteBuffer receive(boolean mayOverrun) throws NetlinkException {
        try {
            return transport.receive();
        } catch (NetlinkException e) {
            if (mayOverrun && e.errno() == Errno.ENOBUFS) {
                return transport.receive();
            }
            throw e;
        }
    }

    private static final class Verdicts {
        int accepted;
        boolean interrupted;
        private @Nullable NetlinkException firstRefusal;

        void add(Request request, Frame verdict) throws NetlinkException {
            int errno = verdict.errno();
            if (errno == 0) {
                accepted++;
            } else if (firstRefusal == null && !request.tolerates(errno)) {
                firstRefusal = new NetlinkException(request.action(), errno, verdict.explanation());
            }
        }

        void throwFirstRefusal() throws NetlinkException {
            if (firstRefusal != null) {
                throw firstRefusal;
            }
        }
    }
}
