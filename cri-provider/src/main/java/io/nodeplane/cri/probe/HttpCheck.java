package io.nodeplane.cri.probe;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HTTPHeader;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One GET on a connection of its own, with no proxy and no check of the certificate, which would not name the pod's address. */
final class HttpCheck {
    private static final int MOST_REQUESTS = 10;
    private static final int MOST_BODY_READ = 10 << 10;
    private static final int LONGEST_HEAD = 1 << 20;
    private static final Pattern WORD_START = Pattern.compile("(?<=^|-)[a-z]");
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    /** The server has answered a TLS handshake with something else. */
    static final class NotTlsException extends IOException {
        NotTlsException(ProbeUrl url) {
            super("Get \"" + url + "\": http: server gave HTTP response to HTTPS client");
        }
    }

    private final EventLoopGroup network;
    private @Nullable SslContext tls;

    HttpCheck(EventLoopGroup network) {
        this.network = network;
    }

    /** The last response's status and location, and whether its body arrived as its headers promised. */
    record Answer(int status, String location, boolean intact) {}

    /** A redirect is followed only on the same host. The caller sets the deadline, by an interrupt. */
    Answer get(ProbeUrl first, List<HTTPHeader> given, String userAgent) throws IOException, InterruptedException {
        ProbeUrl url = first;
        List<HTTPHeader> headers = without(given, "Content-Length", "Transfer-Encoding", "Trailer");
        try {
            for (int requests = 0; requests < MOST_REQUESTS; requests++) {
                Answer answer = send(url, headers, userAgent);
                if (!REDIRECTS.contains(answer.status()) || answer.location().isEmpty()) {
                    return answer;
                }
                url = url.resolve(answer.location());
                if (!url.host().equals(first.host())) {
                    return answer;
                }
                if (ProbeUrl.namesAHost(answer.location())) {
                    headers = without(headers, "Host");
                }
            }
            throw new IOException("stopped after " + MOST_REQUESTS + " redirects");
        } catch (IllegalArgumentException e) {
            throw new IOException("the request is not valid: " + e.getMessage(), e);
        }
    }

    static List<HTTPHeader> without(List<HTTPHeader> headers, String... names) {
        return headers.stream()
                .filter(header -> Stream.of(names).noneMatch(name -> name.equalsIgnoreCase(header.getName())))
                .toList();
    }

    /** Go sends {@code x-api-key} as {@code X-Api-Key}, and a hand-written server may know no other spelling. */
    private static String canonical(String name) {
        return WORD_START
                .matcher(name.toLowerCase(Locale.ROOT))
                .replaceAll(start -> start.group().toUpperCase(Locale.ROOT));
    }

    private static FullHttpRequest request(ProbeUrl url, List<HTTPHeader> headers, String userAgent) {
        FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, url.target());
        for (HTTPHeader header : headers) {
            // Netty sends one byte for each character.
            byte[] value = requireNonNullElse(header.getValue(), "").strip().getBytes(UTF_8);
            request.headers().add(canonical(header.getName()), new String(value, ISO_8859_1));
        }
        Map.of("Host", url.authority(), "User-Agent", userAgent, "Accept", "*/*")
                .forEach((name, value) -> {
                    String own = request.headers().get(name);
                    if (own == null || (own.isEmpty() && name.equals("Host"))) {
                        request.headers().set(name, value);
                    } else if (own.isEmpty()) {
                        request.headers().remove(name);
                    }
                });
        request.headers().set("Connection", "close");
        return request;
    }

    /** As lenient as Go: a client that is stricter would have healthy containers killed. */
    private static HttpClientCodec codec() {
        return new HttpClientCodec(
                new HttpDecoderConfig()
                        .setMaxInitialLineLength(LONGEST_HEAD)
                        .setMaxHeaderSize(LONGEST_HEAD)
                        .setStrictLineParsing(false)
                        .setValidateHeaders(false)
                        .setAllowDuplicateContentLengths(true)
                        .setUseRfc9112TransferEncoding(false),
                /* parseHttpAfterConnectRequest= */ false,
                /* failOnMissingResponse= */ false);
    }

    private Answer send(ProbeUrl url, List<HTTPHeader> headers, String userAgent)
            throws IOException, InterruptedException {
        return Dialer.tryEach(url.host(), url.port(), address -> send(url, address, request(url, headers, userAgent)));
    }

    private Answer send(ProbeUrl url, InetSocketAddress address, FullHttpRequest request)
            throws IOException, InterruptedException {
        Optional<SslContext> secure = url.secure() ? Optional.of(tls()) : Optional.empty();
        Reader reader = new Reader(request);
        Channel channel = new Bootstrap()
                .group(network)
                .channel(NioSocketChannel.class)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel created) {
                        secure.ifPresent(context -> created.pipeline()
                                .addLast(context.newHandler(
                                        created.alloc(), url.host(), url.port(), AnyCertificate.HANDSHAKES)));
                        created.pipeline().addLast(codec(), reader);
                    }
                })
                .connect(address)
                .addListener(connect -> {
                    if (!connect.isSuccess()) {
                        reader.reply.completeExceptionally(connect.cause());
                    }
                })
                .channel();
        try {
            return reader.reply.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof DecoderException decoding
                    && decoding.getCause() instanceof NotSslRecordException) {
                throw new NotTlsException(url);
            }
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

    /** Completes {@code reply} once the body has ended, or once enough of it has arrived. */
    private static final class Reader extends SimpleChannelInboundHandler<HttpObject> {
        final CompletableFuture<Answer> reply = new CompletableFuture<>();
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
                breakOff(new IOException("the answer is not HTTP"));
            } else if (part instanceof HttpResponse response) {
                head = response.status().codeClass() == HttpStatusClass.INFORMATIONAL ? null : response;
            } else if (part instanceof HttpContent content && head != null) {
                bodyRead += content.content().readableBytes();
                if (content instanceof LastHttpContent || bodyRead >= MOST_BODY_READ) {
                    complete(head, true);
                }
            }
        }

        /** A TLS 1.3 server may end a body with close_notify, and then wait for us to hang up. */
        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof SslCloseCompletionEvent) {
                context.executor().execute(() -> {
                    var _ = context.close();
                });
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            breakOff(new IOException("the connection was closed"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            breakOff(cause);
        }

        private void breakOff(Throwable cause) {
            if (head == null) {
                reply.completeExceptionally(cause);
            } else {
                complete(head, false);
            }
        }

        private void complete(HttpResponse response, boolean intact) {
            // Netty gives one character for each byte.
            byte[] location =
                    response.headers().get(HttpHeaderNames.LOCATION, "").getBytes(ISO_8859_1);
            reply.complete(new Answer(response.status().code(), new String(location, UTF_8), intact));
        }
    }
}
