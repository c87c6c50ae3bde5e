package io.nodeplane.lab;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.nio.sctp.MessageInfo;
import com.sun.nio.sctp.SctpChannel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.DatagramChannel;
import java.nio.channels.NetworkChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/** One client socket, which can be asked again and again who is at the other end. */
public final class Flow implements AutoCloseable {
    /** Far more than are ever taken in a row. */
    private static final int MOST_PORTS_TRIED = 1000;

    private final Address target;
    private final SelectableChannel channel;
    private boolean connected;

    /** The kernel picks the source if it is empty. Port 0 stands for the namespace's next free one. */
    Flow(Namespace namespace, String source, int port, Address target) {
        this.target = target;
        this.channel = namespace.inside(() -> switch (target.protocol()) {
            case "TCP" -> SocketChannel.open().configureBlocking(false);
            case "UDP" -> DatagramChannel.open().configureBlocking(false);
            default -> SctpChannel.open().configureBlocking(false);
        });
        for (int tried = 1; ; tried++) {
            try {
                bind(source, port == 0 ? namespace.nextClientPort() : port);
                return;
            } catch (IOException e) {
                if (port != 0 || tried == MOST_PORTS_TRIED) {
                    close();
                    throw new UncheckedIOException("cannot bind a client in " + namespace.name(), e);
                }
            }
        }
    }

    public Outcome ask(Duration patience) {
        return ask(patience, patience);
    }

    Outcome ask(Duration forHandshake, Duration forAnswer) {
        try (Selector selector = Selector.open()) {
            SelectionKey key = channel.register(selector, 0);
            if (!connected && !connect(key, forHandshake)) {
                return Outcome.SILENCE;
            }
            ByteBuffer buffer = ByteBuffer.allocate(256);
            send(ByteBuffer.wrap(new byte[] {'?'}));
            if (!await(key, SelectionKey.OP_READ, forAnswer)) {
                return Outcome.SILENCE;
            }
            receive(buffer);
            String[] words = new String(buffer.array(), 0, buffer.position(), US_ASCII).split(" ", -1);
            return words.length < 2
                    ? new Outcome.Failed("closed")
                    : new Outcome.Reached(words[0], InetAddress.ofLiteral(words[1]));
        } catch (ConnectException | PortUnreachableException e) {
            return Outcome.REFUSED;
        } catch (IOException e) {
            return new Outcome.Failed(e.toString());
        }
    }

    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void bind(String source, int port) throws IOException {
        InetSocketAddress from = source.isEmpty()
                ? new InetSocketAddress(port)
                : Address.tcp(source, port).socketAddress();
        if (channel instanceof SctpChannel sctp) {
            sctp.bind(from);
        } else {
            ((NetworkChannel) channel).bind(from);
        }
    }

    private boolean connect(SelectionKey key, Duration patience) throws IOException {
        InetSocketAddress to = target.socketAddress();
        connected = switch (channel) {
            case SocketChannel tcp ->
                tcp.connect(to) || (await(key, SelectionKey.OP_CONNECT, patience) && tcp.finishConnect());
            case SctpChannel sctp ->
                sctp.connect(to) || (await(key, SelectionKey.OP_CONNECT, patience) && sctp.finishConnect());
            default -> ((DatagramChannel) channel).connect(to).isConnected();
        };
        return connected;
    }

    private void send(ByteBuffer data) throws IOException {
        if (channel instanceof SctpChannel sctp) {
            sctp.send(data, MessageInfo.createOutgoing(null, 0));
        } else {
            ((ByteChannel) channel).write(data);
        }
    }

    private void receive(ByteBuffer data) throws IOException {
        if (channel instanceof SctpChannel sctp) {
            // The first thing to read is the news that the association is up, for which there is no message.
            Wait.atMost(Duration.ofSeconds(2), () -> {
                try {
                    return sctp.receive(data, null, null) != null;
                } catch (IOException e) {
                    return true;
                }
            });
        } else {
            ((ByteChannel) channel).read(data);
        }
    }

    private static boolean await(SelectionKey key, int operation, Duration patience) throws IOException {
        key.selector().selectedKeys().clear();
        return key.interestOps(operation).selector().select(patience.toMillis()) > 0;
    }
}
