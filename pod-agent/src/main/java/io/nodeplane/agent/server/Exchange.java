package io.nodeplane.agent.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.handler.ssl.SslHandler;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import javax.net.ssl.SSLPeerUnverifiedException;

/** One request, answered from a thread that may block. The connection closes after the answer. */
final class Exchange {
    private static final int CHUNK = 16 << 10;

    private final Channel channel;
    private final HttpRequest request;
    private final QueryStringDecoder url;
    private volatile boolean begun;

    Exchange(Channel channel, HttpRequest request) {
        this.channel = channel;
        this.request = request;
        this.url = QueryStringDecoder.builder()
                .semicolonIsNormalChar(true)
                .maxParams(Integer.MAX_VALUE)
                .build(request.uri());
    }

    Channel channel() {
        return channel;
    }

    /** Has the calling thread interrupted when the connection ends. */
    void interruptWhenTheClientGoes() {
        Thread handler = Thread.currentThread();
        channel.closeFuture().addListener(_ -> handler.interrupt());
    }

    /** Answers that the connection speaks another protocol from now on, which the handlers then do. */
    void upgrade(HttpHeaders headers, ChannelHandler... handlers) {
        begun = true;
        HttpResponse head = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.SWITCHING_PROTOCOLS);
        head.headers().add(headers);
        channel.eventLoop().execute(() -> {
            if (channel.isActive()) {
                var _ = channel.writeAndFlush(head);
                channel.pipeline().addLast(handlers).remove(Listener.Dispatcher.class);
                channel.pipeline().remove(HttpServerCodec.class);
            }
        });
    }

    HttpMethod method() {
        return request.method();
    }

    HttpHeaders headers() {
        return request.headers();
    }

    /** The path's segments, without empty ones, so a trailing slash makes no difference. */
    List<String> segments() {
        return Stream.of(url.path().split("/", -1))
                .filter(segment -> !segment.isEmpty())
                .toList();
    }

    List<String> parameters(String name) {
        return url.parameters().getOrDefault(name, List.of());
    }

    boolean flag(String name) {
        return parameters(name).stream().anyMatch(value -> value.equals("1") || value.equalsIgnoreCase("true"));
    }

    OptionalLong number(String name, long least) throws HttpError {
        Optional<String> text = parameters(name).stream().findFirst();
        if (text.isPresent() && !(text.get().matches("\\d{1,18}") && Long.parseLong(text.get()) >= least)) {
            throw new HttpError(400, name + " must be a whole number of at least " + least);
        }
        return text.stream().mapToLong(Long::parseLong).findFirst();
    }

    /** The certificate chain that the client presented. The handshake has not verified it. */
    List<X509Certificate> clientChain() {
        try {
            Certificate[] chain = channel.pipeline()
                    .get(SslHandler.class)
                    .engine()
                    .getSession()
                    .getPeerCertificates();
            return Stream.of(chain).map(X509Certificate.class::cast).toList();
        } catch (SSLPeerUnverifiedException _) {
            return List.of();
        }
    }

    void text(int status, String body) {
        send(status, "text/plain; charset=utf-8", body.getBytes(UTF_8));
    }

    void json(String body) {
        send(200, "application/json", body.getBytes(UTF_8));
    }

    /** If an answer is under way, all that can be done is to break it off. */
    void send(int status, String contentType, byte[] body) {
        if (begun) {
            var _ = channel.close();
            return;
        }
        begun = true;
        FullHttpResponse response = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(status), Unpooled.wrappedBuffer(body));
        HttpUtil.setContentLength(response, body.length);
        channel.writeAndFlush(typed(response, contentType)).addListener(ChannelFutureListener.CLOSE);
    }

    /** A write waits for the client, so a slow one costs no memory. The head goes out with the first flush. */
    OutputStream stream() {
        return new BufferedOutputStream(new Chunks(), CHUNK);
    }

    private static HttpResponse typed(HttpResponse response, String contentType) {
        response.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, contentType)
                .set("X-Content-Type-Options", "nosniff")
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        return response;
    }

    private final class Chunks extends OutputStream {
        @Override
        public void write(int single) throws IOException {
            write(new byte[] {(byte) single}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            flush();
            deliver(new DefaultHttpContent(Unpooled.copiedBuffer(bytes, offset, length)));
        }

        @Override
        public void flush() throws IOException {
            if (!begun) {
                begun = true;
                HttpResponse head =
                        typed(new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK), "text/plain");
                HttpUtil.setTransferEncodingChunked(
                        head, !request.protocolVersion().equals(HttpVersion.HTTP_1_0));
                deliver(head);
            }
        }

        @Override
        public void close() throws IOException {
            flush();
            channel.writeAndFlush(LastHttpContent.EMPTY_LAST_CONTENT).addListener(_ -> Pipe.finish(channel));
        }

        private void deliver(HttpObject part) throws IOException {
            if (!channel.writeAndFlush(part).awaitUninterruptibly().isSuccess()) {
                throw new IOException("the client has gone");
            }
        }
    }
}
