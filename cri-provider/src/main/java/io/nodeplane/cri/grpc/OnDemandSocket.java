package io.nodeplane.cri.grpc;

import io.netty.channel.EventLoopGroup;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Lazy;
import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * A Unix socket whose server is loaded when the first client connects. Most nodes never get one.
 *
 * <p>grpc-java cannot take over a socket that is bound already, so it listens beside this one, and gets the bytes passed on.
 */
public final class OnDemandSocket {
    private final Path socket;
    private final Lazy<UnixDomainSocketAddress> server;

    public OnDemandSocket(Path socket, EventLoopGroup network, Job.Call<GrpcServer> service) {
        this.socket = socket;
        this.server = new Lazy<>(() -> {
            Path hidden = socket.resolveSibling(".grpc");
            service.get().start(hidden, network);
            return UnixDomainSocketAddress.of(hidden);
        });
    }

    public void listen() throws IOException {
        Directories.make(socket.resolveSibling(""), 0750);
        Files.deleteIfExists(socket);
        ServerSocketChannel listener =
                ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket));
        Loop.every(Duration.ZERO, "serve " + socket, () -> passOn(listener.accept()));
    }

    private void passOn(SocketChannel client) throws IOException, InterruptedException {
        try {
            SocketChannel behind = SocketChannel.open(server.get());
            Job.start(() -> copy(client, behind));
            Job.start(() -> copy(behind, client));
        } catch (IOException e) {
            client.close();
            throw e;
        }
    }

    private static void copy(SocketChannel from, SocketChannel to) throws IOException {
        try (from;
                to) {
            Channels.newInputStream(from).transferTo(Channels.newOutputStream(to));
        }
    }
}
