package io.nodeplane.agent;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapList;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeList;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceList;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReview;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.grpc.Server;
import io.grpc.netty.NettyServerBuilder;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.ssl.SslContextBuilder;
import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.Identity;
import io.nodeplane.agent.cri.CriCalls;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.cri.Rpc;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.spec.Json;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Runs at build time, to show the JVM which classes the agent needs so that it can cache them.
 *
 * <p>It needs no privilege, and opens nothing but a Unix socket in a folder of its own.
 */
public final class AgentRehearsal {
    private static final List<Class<?>> API_TYPES = List.of(
            Pod.class,
            PodList.class,
            Node.class,
            NodeList.class,
            Service.class,
            ServiceList.class,
            ConfigMap.class,
            ConfigMapList.class,
            Secret.class,
            Event.class,
            Lease.class,
            TokenRequest.class,
            SubjectAccessReview.class,
            DeleteOptions.class);

    private AgentRehearsal() {}

    public static void run()
            throws IOException, InterruptedException, ReflectiveOperationException, URISyntaxException {
        loadOwnClasses();
        for (Class<?> type : API_TYPES) {
            Json.write(Json.read("{\"metadata\": {}, \"spec\": {}, \"status\": {}}", type));
        }
        AgentSettings.read(new AgentFlags("a", "", "", Map.of(), List.of(), "", "", ""), _ -> {});
        Path folder = Files.createTempDirectory("nodeplane");
        Machine.capacity(folder, 1);
        call(folder.resolve("socket"));
        shakeHands();
        Trees.delete(folder);
    }

    private static void loadOwnClasses() throws IOException, ClassNotFoundException, URISyntaxException {
        try (JarFile jar = new JarFile(new File(AgentRehearsal.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI()))) {
            for (String entry : jar.stream()
                    .map(JarEntry::getName)
                    .filter(name -> name.endsWith(".class"))
                    .toList()) {
                Class.forName(
                        entry.replace(".class", "").replace('/', '.'), false, AgentRehearsal.class.getClassLoader());
            }
        }
    }

    /** The server knows no method, and its refusal goes through the whole client. */
    private static void call(Path socket) throws IOException, InterruptedException {
        EventLoopGroup network = PodAgent.eventLoop("rehearsal");
        Server server = NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioServerDomainSocketChannel.class)
                .bossEventLoopGroup(network)
                .workerEventLoopGroup(network)
                .directExecutor()
                .build()
                .start();
        try (Rpc rpc = new Rpc(socket, network)) {
            var _ = new CriRuntime(new CriCalls(rpc, Duration.ofSeconds(10), new PrometheusRegistry())).usesSystemd();
        } finally {
            server.shutdownNow().awaitTermination();
        }
    }

    private static void shakeHands() throws IOException {
        Identity identity = Identity.selfSigned("a", List.of("a"));
        EmbeddedChannel server = new EmbeddedChannel(
                SslContextBuilder.forServer(identity.key(), identity.chain())
                        .build()
                        .newHandler(ByteBufAllocator.DEFAULT),
                new HttpServerCodec());
        EmbeddedChannel client = new EmbeddedChannel(
                SslContextBuilder.forClient()
                        .trustManager(identity.chain())
                        .build()
                        .newHandler(ByteBufAllocator.DEFAULT, "a", 1),
                new HttpClientCodec());
        var _ = client.writeAndFlush(new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/"));
        while (pass(client, server) + pass(server, client) > 0) {
            client.runPendingTasks();
        }
    }

    private static int pass(EmbeddedChannel from, EmbeddedChannel to) {
        int passed = 0;
        for (Object bytes = from.readOutbound(); bytes != null; bytes = from.readOutbound()) {
            to.writeInbound(bytes);
            passed++;
        }
        return passed;
    }
}
