package io.nodeplane.daemon.training;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.MessageLite;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.nodeplane.agent.PodAgent;
import io.nodeplane.core.proto.Wire;
import io.nodeplane.kube.client.Envelopes;
import io.nodeplane.kube.proto.Meta;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.KeyManagerFactory;

/**
 * Answers the training as an API server would, over HTTP/2 on loopback: one list and one event for each kind.
 *
 * <p>It is a process of its own, so that a server's classes stay out of the cache. It ends when its input does.
 */
final class StandInServer extends SimpleChannelInboundHandler<Http2HeadersFrame> {
    private static final String PASSWORD = "training";
    private static final String NODE = """
            {"metadata": {"name": "a", "resourceVersion": "%d"}, "spec": {"podCIDRs": ["10.1.0.0/24"]},
             "status": {"addresses": [{"type": "InternalIP", "address": "10.2.0.1"}]}}""";

    /** Takes a folder, leaves {@code ca.crt} there, and prints its port. */
    static void main(String[] arguments) throws IOException, InterruptedException, GeneralSecurityException {
        SslContext tls = tlsIn(Path.of(arguments[0]));
        Channel server = new ServerBootstrap()
                .group(PodAgent.eventLoop("stand-in"))
                .channel(NioServerSocketChannel.class)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(
                                        tls.newHandler(channel.alloc()),
                                        Http2FrameCodecBuilder.forServer().build(),
                                        new StandInServer());
                    }
                })
                .bind("127.0.0.1", 0)
                .sync()
                .channel();
        System.out.println(((InetSocketAddress) server.localAddress()).getPort());
        System.in.readAllBytes();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Http2HeadersFrame request) throws IOException {
        String path = request.headers().path().toString();
        boolean watch = path.contains("watch=true");
        boolean protobuf = path.contains("/services") || path.contains("/endpointslices");
        Http2Headers head = new DefaultHttp2Headers()
                .status("200")
                .set("content-type", protobuf ? Envelopes.MEDIA_TYPE : "application/json")
                .set("content-encoding", watch ? "identity" : "gzip");
        byte[] body = protobuf ? protobufAnswer(path, watch) : jsonAnswer(watch).getBytes(UTF_8);
        var _ = context.write(new DefaultHttp2HeadersFrame(head).stream(request.stream()));
        var _ = context.writeAndFlush(
                new DefaultHttp2DataFrame(Unpooled.wrappedBuffer(watch ? body : gzip(body)), !watch)
                        .stream(request.stream()));
    }

    /** The training closes its connection when it is done. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        System.err.println("The stand-in server: " + cause);
    }

    private static String jsonAnswer(boolean watch) {
        return watch
                ? "{\"type\": \"MODIFIED\", \"object\": " + NODE.formatted(2) + "}\n"
                : "{\"metadata\": {\"resourceVersion\": \"1\"}, \"items\": [" + NODE.formatted(1) + "]}";
    }

    private static byte[] protobufAnswer(String path, boolean watch) {
        int version = watch ? 2 : 1;
        MessageLite object = path.contains("/services") ? service(version) : slice(version);
        if (!watch) {
            return Envelopes.wrap(Meta.ObjectList.newBuilder()
                            .setMetadata(Meta.ListMeta.newBuilder().setResourceVersion("1"))
                            .addItems(object.toByteString())
                            .build())
                    .toByteArray();
        }
        byte[] event = Meta.WatchEvent.newBuilder()
                .setType("MODIFIED")
                .setObject(Meta.WatchEvent.Extension.newBuilder().setRaw(Envelopes.wrap(object)))
                .build()
                .toByteArray();
        return ByteBuffer.allocate(Integer.BYTES + event.length)
                .putInt(event.length)
                .put(event)
                .array();
    }

    private static Wire.Service service(int version) {
        return Wire.Service.newBuilder()
                .setMetadata(metadata(version))
                .setSpec(Wire.Service.Spec.newBuilder()
                        .setType("NodePort")
                        .addClusterIps("10.0.0." + version)
                        .addPorts(Wire.Service.Port.newBuilder()
                                .setProtocol("UDP")
                                .setPort(53)
                                .setNodePort(30053)))
                .build();
    }

    private static Wire.EndpointSlice slice(int version) {
        return Wire.EndpointSlice.newBuilder()
                .setMetadata(metadata(version))
                .setAddressType("IPv4")
                .addPorts(
                        Wire.EndpointSlice.Port.newBuilder().setProtocol("UDP").setPort(53))
                .addEndpoints(Wire.EndpointSlice.Endpoint.newBuilder().addAddresses("10.1.0." + version))
                .addEndpoints(Wire.EndpointSlice.Endpoint.newBuilder()
                        .addAddresses("10.1.1.1")
                        .setNodeName("b"))
                .build();
    }

    private static Wire.ObjectMeta.Builder metadata(int version) {
        return Wire.ObjectMeta.newBuilder()
                .setNamespace("a")
                .setName("a")
                .setResourceVersion(Integer.toString(version))
                .addLabels(Wire.ObjectMeta.Entry.newBuilder()
                        .setKey("kubernetes.io/service-name")
                        .setValue("a"));
    }

    private static byte[] gzip(byte[] content) throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(compressed)) {
            out.write(content);
        }
        return compressed.toByteArray();
    }

    /** With an RSA key, as kubeadm makes them. */
    private static SslContext tlsIn(Path folder) throws IOException, InterruptedException, GeneralSecurityException {
        Path keys = folder.resolve("keys.p12");
        keytool(
                keys,
                "-genkeypair",
                "-keyalg",
                "RSA",
                "-keysize",
                "2048",
                "-dname",
                "CN=a",
                "-ext",
                "san=ip:127.0.0.1");
        keytool(keys, "-exportcert", "-rfc", "-file", folder.resolve("ca.crt").toString());
        KeyManagerFactory managers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        managers.init(KeyStore.getInstance(keys.toFile(), PASSWORD.toCharArray()), PASSWORD.toCharArray());
        return SslContextBuilder.forServer(managers)
                .applicationProtocolConfig(new ApplicationProtocolConfig(
                        ApplicationProtocolConfig.Protocol.ALPN,
                        ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                        ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                        "h2"))
                .build();
    }

    private static void keytool(Path keys, String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                System.getProperty("java.home") + "/bin/keytool",
                "-J-XX:TieredStopAtLevel=1",
                "-keystore",
                keys.toString(),
                "-storepass",
                PASSWORD));
        command.addAll(List.of(arguments));
        if (new ProcessBuilder(command)
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("keytool failed");
        }
    }
}
