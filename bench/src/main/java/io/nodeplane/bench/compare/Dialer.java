package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.bench.Workload.Pods;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Both ends of a TCP connection, on one thread.
 *
 * <p>Over veth the kernel does the whole handshake inside {@code connect}. So a probe never waits: it has either
 * reached a pod when the call returns, or it is dropped, and no retransmission comes into it.
 */
final class Dialer implements AutoCloseable {
    private static final int WARM_UP_PROBES = 300;

    /** A busy kernel may put a packet off, so one silent probe proves nothing. */
    private static final int TRIES = 3;

    /** A connection that reached one of these pods, and how long its handshake took. */
    record Answer(Pods pods, long nanos) {}

    private final ServerSocketChannel everyPod;

    Dialer(Namespace pods) {
        everyPod = pods.inside(() -> {
            ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.INET);
            server.bind(new InetSocketAddress(Network.POD_PORT), 1024).configureBlocking(false);
            return server;
        });
    }

    /** Fills the neighbour tables and has this code compiled, with no Service involved. */
    Answer warmUp() {
        InetSocketAddress pod =
                Address.tcp(Workload.firstPods(0).getFirst(), Network.POD_PORT).socketAddress();
        for (int i = 0; i < WARM_UP_PROBES; i++) {
            dial(pod, 0);
        }
        return insist(() -> dial(pod, 0), "a pod's own address");
    }

    /** One SYN. */
    Optional<Answer> probe(int service) {
        return dial(Address.tcp(Workload.clusterIp(service), Workload.PORT).socketAddress(), service);
    }

    boolean answers(int service) {
        return IntStream.range(0, TRIES).anyMatch(_ -> probe(service).isPresent());
    }

    /** For a Service that is known to have rules. */
    Answer reach(int service) {
        return insist(() -> probe(service), Workload.serviceName(service));
    }

    @Override
    public void close() {
        try {
            everyPod.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Answer insist(Supplier<Optional<Answer>> attempt, String what) {
        for (int i = 0; i < 1000; i++) {
            Optional<Answer> answer = attempt.get();
            if (answer.isPresent()) {
                return answer.get();
            }
            Wait.pause(Duration.ofMillis(1));
        }
        throw new IllegalStateException(what + " does not answer");
    }

    private Optional<Answer> dial(InetSocketAddress target, int service) {
        try {
            OptionalLong handshake = handshake(target);
            Optional<Answer> answer = Optional.empty();
            for (SocketChannel accepted = everyPod.accept(); accepted != null; accepted = everyPod.accept()) {
                Pods pods = Pods.owning(((InetSocketAddress) accepted.getLocalAddress()).getAddress());
                accepted.close();
                if (handshake.isPresent() && pods.service() == service) {
                    answer = Optional.of(new Answer(pods, handshake.getAsLong()));
                }
            }
            return answer;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static OptionalLong handshake(InetSocketAddress target) throws IOException {
        try (SocketChannel socket = SocketChannel.open(StandardProtocolFamily.INET)) {
            // A reset leaves no TIME_WAIT behind.
            socket.setOption(StandardSocketOptions.SO_LINGER, 0).configureBlocking(false);
            long start = System.nanoTime();
            try {
                return socket.connect(target) || socket.finishConnect()
                        ? OptionalLong.of(System.nanoTime() - start)
                        : OptionalLong.empty();
            } catch (SocketException refusedOrUnreachable) {
                return OptionalLong.empty();
            }
        }
    }
}
