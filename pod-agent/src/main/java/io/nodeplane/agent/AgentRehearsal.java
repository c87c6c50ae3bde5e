package io.nodeplane.agent;

import io.fabric8.kubernetes.api.model.ConfigMapList;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.NodeList;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.api.model.ServiceList;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.Identity;
import io.nodeplane.agent.cri.CriCalls;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.cri.Rpc;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.spec.Json;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Runs at build time, to show the JVM which classes the agent needs so that it can cache them.
 *
 * <p>A cached class is resident whether it is used or not, so this leaves out what only some nodes need. It needs no
 * privilege, and opens nothing but a Unix socket in a folder of its own.
 */
public final class AgentRehearsal {
    private static final String PODS = """
            {"metadata": {}, "items": [{
              "metadata": {"name": "a", "labels": {"a": "b"}, "ownerReferences": [{}], "managedFields": [{"fieldsV1": {"f:a": {}}}]},
              "spec": {"priority": 0, "enableServiceLinks": true, "terminationGracePeriodSeconds": 30, "securityContext": {},
                "tolerations": [{}], "volumes": [{"projected": {"sources": [{"serviceAccountToken": {}}]}}],
                "containers": [{"command": ["a"], "resources": {"requests": {"cpu": "1"}}, "volumeMounts": [{}]}]},
              "status": {"conditions": [{}], "containerStatuses": [{"state": {"running": {}}}]}}]}
            """;
    private static final String OBJECT = """
            {"metadata": {}, "spec": {}, "status": {}, "items": [{"spec": {}, "status": {}}]}
            """;

    private AgentRehearsal() {}

    public static void run() throws IOException, InterruptedException {
        Json.write(Json.copy(Json.read(PODS, PodList.class), PodList.class));
        for (Class<?> type : List.of(
                NodeList.class, ServiceList.class, ConfigMapList.class, Event.class, Lease.class, TokenRequest.class)) {
            Json.write(Json.read(OBJECT, type));
        }
        AgentSettings.read(AgentFlags.of("a", ""), _ -> {});
        Identity.selfSigned("a", List.of("a"));
        Path folder = Files.createTempDirectory("nodeplane");
        Machine.capacity(folder, 1);
        call(folder.resolve("socket"));
        Trees.delete(folder);
    }

    private static void call(Path socket) throws IOException, InterruptedException {
        EventLoopGroup network = PodAgent.eventLoop("rehearsal");
        Channel server = new ServerBootstrap()
                .group(network)
                .channel(NioServerDomainSocketChannel.class)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(Http2FrameCodecBuilder.forServer().build(), new EmptyRuntime());
                    }
                })
                .bind(UnixDomainSocketAddress.of(socket))
                .sync()
                .channel();
        try (Rpc rpc = new Rpc(socket, network)) {
            var _ = new CriRuntime(new CriCalls(rpc, rpc, Duration.ofMinutes(1), new PrometheusRegistry()))
                    .observe("a", PodState.NOTHING);
        } finally {
            server.close().sync();
        }
    }

    /** Answers every call with an empty message. */
    private static final class EmptyRuntime extends SimpleChannelInboundHandler<Http2DataFrame> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, Http2DataFrame request) {
            var _ = context.write(
                    new DefaultHttp2HeadersFrame(new DefaultHttp2Headers().status("200")).stream(request.stream()));
            var _ = context.write(
                    new DefaultHttp2DataFrame(Unpooled.wrappedBuffer(new byte[5])).stream(request.stream()));
            var _ = context.writeAndFlush(
                    new DefaultHttp2HeadersFrame(new DefaultHttp2Headers().set("grpc-status", "0"), true)
                            .stream(request.stream()));
        }
    }
}
