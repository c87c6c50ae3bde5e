package io.nodeplane.netlink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class NetlinkTest {
    private static final int DATA = 0x20;
    private static final int ERROR = 2;
    private static final int DONE = 3;

    private final ScriptedKernel kernel = new ScriptedKernel();
    private final Netlink netlink = new Netlink(kernel);

    @Test
    void attributesComeBackAsTheyWereWritten() throws NetlinkException {
        Request request = new Request("test", DATA, 0)
                .header((byte) 7)
                .string(1, "kube-ipvs0")
                .nested(2, inner -> inner.u8(1, 200).be16(2, 53).bytes(3, new byte[301]))
                .nested(2, inner -> inner.u32(1, -5));

        Attributes read = Frame.split(frame(request, 0, 1)).getFirst().body().attributesAfter(4);

        assertThat(read.string(1)).isEqualTo("kube-ipvs0");
        assertThat(read.nested(2).u8(1)).isEqualTo(200);
        assertThat(read.nested(2).bytes(2)).containsExactly(0, 53);
        assertThat(read.nested(2).bytes(3)).hasSize(301);
        assertThat(read.allNested(2).getLast().u32(1)).isEqualTo(-5);
        assertThat(read.has(3)).isFalse();
    }

    @Test
    void aLongBatchTakesFewWrites() throws NetlinkException {
        kernel.answer = sequence -> List.of(verdict(ERROR, sequence, 0));

        assertThat(netlink.execute(Collections.nCopies(1000, request("add")))).isEqualTo(1000);
        assertThat(kernel.writes).isEqualTo(8);
    }

    @Test
    void aTransactionOfAnySizeIsOneDatagramWithOneAcknowledgement() throws NetlinkException {
        List<Request> changes = Collections.nCopies(1000, request("add").bytes(1, new byte[1000]));
        kernel.answer = sequence -> sequence == 1001 ? List.of(verdict(ERROR, sequence, 0)) : List.of();

        netlink.commit(10, changes);

        assertThat(kernel.writes).isEqualTo(1);
        assertThat(kernel.types).hasSize(1002).startsWith(16, DATA).endsWith(DATA, 17);
        assertThat(kernel.acknowledgementsAskedFor).isEqualTo(1);
    }

    @Test
    void aRehearsalHasNoEnd() throws NetlinkException {
        kernel.answer = sequence -> sequence == 2 ? List.of(verdict(ERROR, sequence, 0)) : List.of();

        netlink.check(10, List.of(request("add")));

        assertThat(kernel.types).containsExactly(16, DATA);
    }

    @Test
    void aTransactionFailsWithItsRefusedChangeThoughTheLastOneIsAcknowledged() {
        kernel.answer = sequence -> switch (sequence) {
            case 2 -> List.of(verdict(ERROR, sequence, Errno.ENOENT));
            case 3 -> List.of(verdict(ERROR, sequence, 0));
            default -> List.of();
        };

        assertThatThrownBy(() -> netlink.commit(10, List.of(request("delete an element"), request("add"))))
                .hasMessageStartingWith("cannot delete an element: no such entry");
        assertThat(kernel.unread).isEmpty();
    }

    @Test
    void wordAttributesAreTheSameBytesAsARequestsOwn() {
        WordAttributes words = new WordAttributes(4);
        int nest = words.startNested(2);
        int value = words.start(3);
        words.be32(0x01020304);
        words.be32(-1);
        words.end(value);
        words.end(nest);
        byte[] both = {1, 2, 3, 4, -1, -1, -1, -1};

        assertThat(frame(request("").nested(1, words).u8(4, 5), 0, 1))
                .isEqualTo(frame(
                        request("")
                                .nested(1, list -> list.nested(2, item -> item.bytes(3, both)))
                                .u8(4, 5),
                        0,
                        1));
    }

    @Test
    void anAttributeThatOutgrowsItsLengthFieldIsRefused() {
        request("add").bytes(1, new byte[65_531]);

        assertThatThrownBy(() -> request("add").bytes(1, new byte[65_532]))
                .hasMessage("cannot add: an attribute has 65536 bytes, and 65535 fit");
        assertThatThrownBy(() -> request("add")
                        .nested(1, list -> list.bytes(1, new byte[40_000]).bytes(1, new byte[40_000])))
                .hasMessageContaining("80012 bytes");
    }

    @Test
    void aDumpIncludesARequestIfItOnlyAddsAndReordersAttributes() throws NetlinkException {
        Attributes sent = request("")
                .nested(1, list -> list.u32(1, 7).u32(1, 8))
                .u32(2, 9)
                .attributesAfter(0);
        Function<Consumer<Request>, Attributes> dump =
                list -> request("").u32(3, 0).u32(2, 9).nested(1, list).attributesAfter(0);

        assertThat(dump.apply(list -> list.u32(1, 7).u32(2, 0).u32(1, 8)).include(sent))
                .isTrue();
        assertThat(dump.apply(list -> list.u32(1, 8).u32(1, 7)).include(sent)).isFalse();
        assertThat(dump.apply(list -> list.u32(1, 7).u32(1, 8).u32(1, 9)).include(sent))
                .isFalse();
    }

    @Test
    void aRefusalNamesItsRequestAndKeepsTheKernelsText() {
        Request explained = new Request("", ERROR, 0x300)
                .header(Request.hostOrder(20).putInt(-Errno.EOPNOTSUPP).array())
                .string(1, "Unknown device type");
        kernel.answer = sequence -> List.of(sequence == 2 ? frame(explained, 0, 2) : verdict(ERROR, sequence, 0));

        assertThatThrownBy(() -> netlink.execute(List.of(request("one"), request("add a link"), request("three"))))
                .hasMessage("cannot add a link: not supported (errno 95): Unknown device type");
    }

    @Test
    void aToleratedErrorIsNeitherThrownNorCounted() throws NetlinkException {
        kernel.answer = sequence -> List.of(verdict(ERROR, sequence, sequence == 1 ? Errno.ENOENT : 0));

        assertThat(netlink.execute(List.of(request("delete").tolerating(Errno.ENOENT), request("delete"))))
                .isEqualTo(1);
    }

    @Test
    void anInterruptedDumpStartsAgain() throws NetlinkException {
        kernel.answer = sequence -> List.of(
                frame(request("").u32(1, sequence), sequence < 3 ? 0x10 : 0, sequence), verdict(DONE, sequence, 0));

        assertThat(netlink.dump(
                        request("list"),
                        reply -> Optional.of(reply.attributesAfter(0).u32(1))))
                .containsExactly(3);
    }

    @Test
    void aDumpAbandonedHalfWayLeavesNothingForTheNextRequest() {
        kernel.answer = sequence -> List.of(frame(request(""), 0, sequence), verdict(DONE, sequence, 0));

        assertThatThrownBy(() -> netlink.stream(request("list"), reply -> reply.header(8)))
                .hasMessageContaining("shorter than its header");
        assertThat(kernel.unread).isEmpty();
    }

    @Test
    void theRealKernelAnswersADump() throws NetlinkException {
        Request links = new Request("list links", 18, 0).header(new byte[16]);
        try (Netlink route = new Netlink(Netlink.NETLINK_ROUTE)) {
            assertThat(route.dump(
                            links,
                            reply -> Optional.of(reply.attributesAfter(16).string(3))))
                    .contains("lo");
        }
    }

    @Property(seed = "1", tries = 5000)
    void damagedInputIsReportedAsMalformed(@ForAll byte position, @ForAll byte value) {
        ByteBuffer datagram =
                frame(request("").nested(1, inner -> inner.u32(2, 9)).string(3, "x"), 0, 1);
        datagram.put(Math.floorMod(position, datagram.limit()), value);
        try {
            for (Frame frame : Frame.split(datagram)) {
                frame.explanation();
                frame.body().attributesAfter(0).nested(1).u32(2);
                frame.body().attributesAfter(0).string(3);
            }
        } catch (NetlinkException e) {
            assertThat(e.errno()).isEqualTo(Errno.EBADMSG);
        }
    }

    private static Request request(String action) {
        return new Request(action, DATA, 0);
    }

    private static ByteBuffer verdict(int type, int sequence, int errno) {
        return frame(
                new Request("", type, 0)
                        .header(Request.hostOrder(20).putInt(-errno).array()),
                0,
                sequence);
    }

    private static ByteBuffer frame(Request message, int flags, int sequence) {
        ByteBuffer out = Request.hostOrder(message.size());
        message.writeTo(out, flags, sequence);
        return out.flip();
    }

    private static final class ScriptedKernel implements Transport {
        final Deque<ByteBuffer> unread = new ArrayDeque<>();
        IntFunction<List<ByteBuffer>> answer = _ -> List.of();
        final List<Integer> types = new ArrayList<>();
        int writes;
        int acknowledgementsAskedFor;

        @Override
        public void send(ByteBuffer datagram) throws NetlinkException {
            writes++;
            for (Frame frame : Frame.split(datagram)) {
                types.add(frame.type());
                acknowledgementsAskedFor += (frame.flags() & 4) == 0 ? 0 : 1;
                unread.addAll(answer.apply(frame.sequence()));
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
    }
}
