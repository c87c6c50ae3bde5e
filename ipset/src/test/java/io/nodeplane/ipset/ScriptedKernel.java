package io.nodeplane.ipset;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.netlink.Request;
import io.nodeplane.netlink.Transport;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** Records each request, and answers with bytes that the test has written out. Bytes are in hexadecimal. */
final class ScriptedKernel implements Transport {
    private static final int NLMSG_ERROR = 2;
    private static final int NLMSG_DONE = 3;
    private static final int NLM_F_DUMP = 0x300;
    private static final int NLMSG_HDRLEN = 16;

    record Sent(int type, int flags, String payload) {}

    private record Answer(int errno, List<String> payloads) {}

    final List<Sent> sent = new ArrayList<>();

    private final Deque<Answer> answers = new ArrayDeque<>();
    private final Deque<ByteBuffer> unread = new ArrayDeque<>();

    /** Each page is the attributes of one message. A request with no answer prepared is just acknowledged. */
    void willReply(String... pages) {
        answers.add(
                new Answer(0, Stream.of(pages).map(page -> "02000000" + page).toList()));
    }

    void willRefuse(int errno) {
        answers.add(new Answer(errno, List.of()));
    }

    /** The layout of the tests is a little-endian host's. */
    static String attribute(int type, String... values) {
        String value = hex(String.join("", values));
        int length = 4 + value.length() / 2;
        return "%02x%02x%02x%02x".formatted(length & 0xff, length >> 8, type & 0xff, type >> 8)
                + value
                + "00".repeat(-length & 3);
    }

    static String text(String value) {
        return HexFormat.of().formatHex(value.getBytes(UTF_8)) + "00";
    }

    static String hex(String spaced) {
        return spaced.replaceAll("\\s", "");
    }

    @Override
    public void send(ByteBuffer datagram) {
        for (int at = 0; at < datagram.limit(); at += datagram.getInt(at)) {
            byte[] payload = new byte[datagram.getInt(at) - NLMSG_HDRLEN];
            datagram.get(at + NLMSG_HDRLEN, payload);
            Sent request = new Sent(
                    datagram.getShort(at + 4),
                    datagram.getShort(at + 6),
                    HexFormat.of().formatHex(payload));
            sent.add(request);
            int sequence = datagram.getInt(at + 8);
            Answer answer = answers.isEmpty() ? new Answer(0, List.of()) : answers.remove();
            for (String page : answer.payloads()) {
                queue(request.type(), sequence, HexFormat.of().parseHex(hex(page)));
            }
            boolean dumped = (request.flags() & NLM_F_DUMP) == NLM_F_DUMP && answer.errno() == 0;
            queue(
                    dumped ? NLMSG_DONE : NLMSG_ERROR,
                    sequence,
                    Request.hostOrder(4).putInt(-answer.errno()).array());
        }
    }

    @Override
    public ByteBuffer receive() {
        return unread.remove();
    }

    @Override
    public void close() {
        unread.clear();
    }

    private void queue(int type, int sequence, byte[] payload) {
        unread.add(Request.hostOrder(NLMSG_HDRLEN + payload.length)
                .putInt(NLMSG_HDRLEN + payload.length)
                .putShort((short) type)
                .putShort((short) 0)
                .putInt(sequence)
                .putInt(0)
                .put(payload)
                .flip());
    }
}
