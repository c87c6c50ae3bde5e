package io.nodeplane.agent.probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HTTPGetAction;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One GET on a connection of its own, with no proxy and no check of the certificate, which would not name the pod's address. */
final class HttpCheck {
    private static final int MOST_REDIRECTS = 10;
    private static final int MOST_BODY_READ = 10 << 10;

    private final EventLoopGroup network;
    private @Nullable SslContext tls;

    HttpCheck(EventLoopGroup network) {
        this.network = network;
    }

    /** Returns the status. A redirect is followed only on the same host. The caller sets the deadline, by an interrupt. */
    int get(HTTPGetAction action, Target target, String userAgent) throws IOException, InterruptedException {
        InetSocketAddress address = target.address(action.getHost(), action.getPort());
        try {
            String path = "/" + requireNonNullElse(action.getPath(), "").replaceFirst("^/", "");
            URI url = new URI(("HTTPS".equals(action.getScheme()) ? "https://" : "http://")
                            + NetUtil.toSocketAddressString(address.getHostString(), address.getPort())
                            + escape(path))
                    .parseServerAuthority(); // Or a host that it cannot read would be null, which is loopback.
            for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
                HttpResponse reply = send(url, request(url, action, userAgent));
                String location = reply.headers().get(HttpHeaderNames.LOCATION);
                if (reply.status().codeClass() != HttpStatusClass.REDIRECTION
                        || location == null
                        || !url.getHost().equals(url.resolve(escape(location)).getHost())) {
                    return reply.status().code();
                }
                url = url.resolve(escape(location));
            }
            throw new IOException("stopped after " + MOST_REDIRECTS + " redirects");
        } catch (URISyntaxException | IllegalArgumentException e) {
            throw new IOException("the request is not valid: " + e.getMessage(), e);
        }
    }

    /** Leaves what is escaped already as it is. */
    private static String escape(String reference) {
        return Pattern.compile("[^\\w\\-.~:/?@!$&'()*+,;=%]|%(?!\\p{XDigit}{2})")
                .matcher(reference)
                .replaceAll(found -> HexFormat.of()
                        .withPrefix("%")
                        .withUpperCase()
                        .formatHex(found.group().getBytes(UTF_8)));
    }

    private static FullHttpRequest request(URI url, HTTPGetAction action, String userAgent) {
        String target = (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
        FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, target);
        action.getHttpHeaders()
                .forEach(header -> request.headers()
                        .add(
                                header.getName(),
                                requireNonNullElse(header.getValue(), "").strip()));
        Map.of("Host", url.getRawAuthority(), "User-Agent", userAgent, "Accept", "*/*")
                .forEach((name, value) -> {
                    if (!request.headers().contains(name)) {
                        request.headers().set(name, value);
                    } else if (request.headers().get(name).isEmpty()) {
                        request.headers().remove(name);
                    }
                });
        request.headers().set("Connection", "close");
        return request;
    }

    private HttpResponse send(URI url, FullHttpRequest request) throws IOException, InterruptedException {
        Optional<SslContext> secure = "https".equals(url.getScheme()) ? Optional.of(tls()) : Optional.empty();
        Reader reader = new Reader(request);
        Channel channel = new Bootstrap()
                .group(network)
                .channel(NioSocketChannel.class)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel created) {
                        secure.ifPresent(context -> created.pipeline().addLast(context.newHandler(created.alloc())));
                        created.pipeline().addLast(new HttpClientCodec(4096, 64 << 10, 8192), reader);
                    }
                })
                // Resolved here, as a lookup on the event loop would hold up every other connection.
                .connect(new InetSocketAddress(
                        InetAddress.getByName(url.getHost()),
                        url.getPort() > 0 ? url.getPort() : secure.isPresent() ? 443 : 80))
                .addListener(connect -> {
                    if (!connect.isSuccess()) {
                        reader.reply.completeExceptionally(connect.cause());
                    }
                })
                .channel();
        try {
            return reader.reply.get();
        } catch (ExecutionException e) {
            throw new IOException(
                    "Get \"" + url + "\": "
                            + requireNonNullElse(e.getCause(), e).getMessage(),
                    e);
        } finally {
            var _ = channel.close();
        }
    }

    private synchronized SslContext tls() throws SSLException {
        if (tls == null) {
            tls = SslContextBuilder.forClient()
                    .trustManager(InsecureTrustManagerFactory.INSTANCE)
                    .build();
        }
        return tls;
    }

    /** Has the reply once its body has ended, or once enough of the body has come. */
    private static final class Reader extends SimpleChannelInboundHandler<HttpObject> {
        final CompletableFuture<HttpResponse> reply = new CompletableFuture<>();
        private final FullHttpRequest request;
        private @Nullable HttpResponse head;
        private int bodyRead;

        Reader(FullHttpRequest request) {
            this.request = request;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            var _ = context.writeAndFlush(request);
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
            if (part.decoderResult().isFailure()) {
                reply.completeExceptionally(new IOException("the answer is not HTTP"));
            } else if (part instanceof HttpResponse response) {
                head = response.status().codeClass() == HttpStatusClass.INFORMATIONAL ? null : response;
            } else if (part instanceof HttpContent content && head != null) {
                bodyRead += content.content().readableBytes();
                if (content instanceof LastHttpContent || bodyRead >= MOST_BODY_READ) {
                    reply.complete(head);
                }
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            reply.completeExceptionally(new IOException("the connection was closed"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            reply.completeExceptionally(cause);
        }
    }
}
