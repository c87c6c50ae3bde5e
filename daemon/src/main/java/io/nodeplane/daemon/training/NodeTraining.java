package io.nodeplane.daemon.training;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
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
import io.nodeplane.agent.PodAgent;
import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.Pkix;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.json.Json;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.runtime.CriCalls;
import io.nodeplane.cri.runtime.CriRuntime;
import io.nodeplane.cri.runtime.PodState;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Trains the second class cache, which only a start with the pod agent maps. It opens only a Unix socket of its own. */
final class NodeTraining {
    private static final String POD = """
            {
              "metadata": {"name": "a", "labels": {"a": "b"}, "ownerReferences": [{}], "managedFields": [{"fieldsV1": {"f:a": {}}}]},
              "spec": {"priority": 0, "enableServiceLinks": true, "terminationGracePeriodSeconds": 30, "securityContext": {},
                "tolerations": [{}], "volumes": [{"projected": {"sources": [{"serviceAccountToken": {}}]}}],
                "containers": [{"command": ["a"], "resources": {"requests": {"cpu": "1"}}, "volumeMounts": [{}]}]},
              "status": {"conditions": [{}], "containerStatuses": [{"state": {"running": {}}}]}}
            """;
    private static final String OBJECT = """
            {"metadata": {}, "spec": {}, "status": {}}
            """;

    private NodeTraining() {}

    static void main() throws IOException, InterruptedException {
        ProxyTraining.main();
        Json.write(Json.copy(Json.read(POD, Pod.class), Pod.class));
        for (Class<?> type : List.of(Node.class, Service.class, ConfigMap.class, Lease.class, TokenRequest.class)) {
            Json.write(Json.read(OBJECT, type));
        }
        AgentSettings.read(AgentFlags.of("a", ""), _ -> {});
        Pkix.selfSigned("a", List.of("a"));
        Path folder = Files.createTempDirectory("nodeplane");
        Machine.capacity(folder);
        call(folder.resolve("socket"));
        Directories.delete(folder);
    }

    private static void call(Path socket) throws IOException, InterruptedException {
        EventLoopGroup network = PodAgent.eventLoop("training");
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
        try (GrpcClient rpc = new GrpcClient(socket, network)) {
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
            var _ = context.write(new DefaultHttp2HeadersFrame(
                            new DefaultHttp2Headers().status("200").set("content-type", "application/grpc"))
                    .stream(request.stream()));
            var _ = context.write(
                    new DefaultHttp2DataFrame(Unpooled.wrappedBuffer(new byte[5])).stream(request.stream()));
            var _ = context.writeAndFlush(
                    new DefaultHttp2HeadersFrame(new DefaultHttp2Headers().set("grpc-status", "0"), true)
                            .stream(request.stream()));
        }
    }
}
