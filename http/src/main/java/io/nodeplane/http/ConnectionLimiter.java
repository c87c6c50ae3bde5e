package io.nodeplane.http;

import io.netty.channel.Channel;
import io.netty.channel.nio.AbstractNioChannel;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Bounds the number of connections, and the heap that they hold, by closing the oldest idle one. Turning the newest
 * away instead would let a crowd of silent clients fail every health probe.
 *
 * <p>A connection is idle while it is the client's turn, whether to send a request or to read an answer. It is busy
 * while it is ours. All the connections must belong to one event loop, and only that loop may call.
 */
public final class ConnectionLimiter {
    private final int mostConnections;
    private final long mostBytes;
    private final SequencedSet<Channel> idle = new LinkedHashSet<>();
    private final SequencedSet<Channel> busy = new LinkedHashSet<>();
    private final Map<Channel, Long> held = new HashMap<>();
    private long heldInAll;

    public ConnectionLimiter(int mostConnections, long mostBytes) {
        this.mostConnections = mostConnections;
        this.mostBytes = mostBytes;
    }

    /**
     * Makes room for a new connection, which starts as idle. Returns false if no other connection is idle or stalled.
     */
    public boolean admit(Channel channel) {
        if (held.size() >= mostConnections && !shedIdle() && !shedStalled()) {
            return false;
        }
        idle.add(channel);
        held.put(channel, 0L);
        channel.closeFuture().addListener(_ -> forget(channel));
        return true;
    }

    public void markBusy(Channel channel) {
        if (idle.remove(channel)) {
            busy.add(channel);
        }
    }

    /** Sets how much of the heap a connection holds. If that is too much in all, older large holders are closed. */
    public void hold(Channel channel, long bytes) {
        Long before = held.replace(channel, bytes);
        if (before == null) {
            return;
        }
        heldInAll += bytes - before;
        long fairShare = mostBytes / mostConnections;
        boolean shedOne = bytes > before;
        while (shedOne && heldInAll > mostBytes) {
            shedOne = shed(all().filter(other -> !other.equals(channel) && held.getOrDefault(other, 0L) > fairShare)
                    .findFirst());
        }
    }

    /** Makes the connection the newest of the idle ones. */
    void markIdle(Channel channel) {
        if (held.containsKey(channel)) {
            busy.remove(channel);
            idle.addLast(channel);
        }
    }

    /**
     * Closes the oldest busy connection once over half of the limit are busy, so that a new client always finds room.
     */
    void limitBusy() {
        if (busy.size() > mostConnections / 2) {
            close(busy.getFirst());
        }
    }

    /** Returns whether there was an idle connection to close. */
    boolean shedIdle() {
        Optional<Channel> oldest = idle.stream().findFirst();
        oldest.ifPresent(ConnectionLimiter::readNow);
        return shed(oldest);
    }

    void closeAll(Predicate<Channel> which) {
        List<Channel> chosen = all().filter(which).toList();
        chosen.forEach(this::close);
    }

    /** With no idle connection to close, closes a stream whose client has stopped reading. */
    private boolean shedStalled() {
        return shed(busy.stream()
                .filter(channel ->
                        channel.bytesBeforeUnwritable() < channel.config().getWriteBufferHighWaterMark())
                .findFirst());
    }

    /**
     * One turn of the loop can accept more clients than there is room for, when thousands of ports are probed at once.
     * Such a client is not idle, only unread, and this gets it its answer.
     */
    private static void readNow(Channel channel) {
        if (channel.config().isAutoRead() && channel.unsafe() instanceof AbstractNioChannel.NioUnsafe socket) {
            socket.read();
        }
    }

    private Stream<Channel> all() {
        return Stream.concat(idle.stream(), busy.stream());
    }

    private boolean shed(Optional<Channel> chosen) {
        chosen.ifPresent(this::close);
        return chosen.isPresent();
    }

    /** Bypasses the pipeline's handlers, because TLS would first wait for the client to read its close_notify. */
    private void close(Channel channel) {
        forget(channel);
        var first = channel.pipeline().firstContext();
        var _ = first == null ? channel.close() : first.close();
    }

    private void forget(Channel channel) {
        idle.remove(channel);
        busy.remove(channel);
        Long bytes = held.remove(channel);
        heldInAll -= bytes == null ? 0 : bytes;
    }
}
