package io.nodeplane.lab;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.nio.sctp.MessageInfo;
import com.sun.nio.sctp.SctpChannel;
import com.sun.nio.sctp.SctpServerChannel;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.DatagramChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A server that answers every message with its name and the client's address as it sees it. */
public final class Responder implements AutoCloseable {
    private final String name;
    private final Set<Closeable> open = ConcurrentHashMap.newKeySet();

    private interface Work {
        void run() throws IOException;
    }

    public Responder(String name, Namespace namespace, Address at) {
        this.name = name;
        InetSocketAddress local = at.socketAddress();
        switch (at.protocol()) {
            case "TCP" ->
                serve(namespace.inside(() -> ServerSocketChannel.open()
                        .setOption(StandardSocketOptions.SO_REUSEADDR, true)
                        .bind(local, 1024)));
            case "UDP" -> serve(namespace.inside(() -> DatagramChannel.open().bind(local)));
            default -> serve(namespace.inside(() -> SctpServerChannel.open().bind(local)));
        }
    }

    @Override
    public void close() {
        open.forEach(this::release);
    }

    private void serve(ServerSocketChannel server) {
        repeat(Thread.ofVirtual(), server, () -> {
            SocketChannel client = server.accept();
            repeat(Thread.ofVirtual(), client, () -> {
                if (client.read(ByteBuffer.allocate(16)) < 0) {
                    throw new ClosedChannelException();
                }
                client.write(answer(client.getRemoteAddress()));
            });
        });
    }

    private void serve(DatagramChannel server) {
        repeat(Thread.ofVirtual(), server, () -> {
            SocketAddress client = server.receive(ByteBuffer.allocate(16));
            server.send(answer(client), client);
        });
    }

    /** SCTP channels block the thread that carries them, so they get real threads. */
    private void serve(SctpServerChannel server) {
        repeat(Thread.ofPlatform().daemon(), server, () -> {
            SctpChannel client = server.accept();
            repeat(Thread.ofPlatform().daemon(), client, () -> {
                MessageInfo message = client.receive(ByteBuffer.allocate(16), null, null);
                if (message == null || message.bytes() < 0) {
                    throw new ClosedChannelException();
                }
                client.send(answer(message.address()), MessageInfo.createOutgoing(null, 0));
            });
        });
    }

    private ByteBuffer answer(SocketAddress client) {
        return US_ASCII.encode(
                name + " " + ((InetSocketAddress) client).getAddress().getHostAddress() + " ");
    }

    private void repeat(Thread.Builder thread, Closeable channel, Work work) {
        open.add(channel);
        thread.start(() -> {
            try {
                while (true) {
                    work.run();
                }
            } catch (IOException closedByEitherEnd) {
                release(channel);
            }
        });
    }

    private void release(Closeable channel) {
        open.remove(channel);
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
