package io.nodeplane.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client. Its requests are answered in order, and nothing more is read from it until they are. */
final class Connection extends SimpleChannelInboundHandler<HttpObject> {
    private static final Logger log = LoggerFactory.getLogger(Connection.class);
    private static final int LONGEST_LINE = 16 << 10;
    private static final int LONGEST_HEADERS = 16 << 10;
    private static final Response BAD_REQUEST = Response.text(400, "400 Bad Request");
    private static final Response SERVER_ERROR = Response.text(500, "500 Internal Server Error");

    private enum State {
        READING,
        ANSWERING,
        KEPT_ALIVE
    }

    /** A request that waits for its answer. The target is null if the request was malformed. */
    private record Pending(@Nullable String target, boolean headOnly, boolean keepAlive) {}

    private final SocketChannel channel;
    private final Handler handler;
    private final ConnectionLimiter limiter;
    private final HttpLimits limits;
    private final RequestMeter meter = new RequestMeter(this::received);
    private final Queue<Pending> pending = new ArrayDeque<>(1);
    private State state = State.READING;

    /** The decoder's buffers never shrink, so the largest request so far is what counts. */
    private long requestBytes;

    private @Nullable Pending awaitingBody;
    private @Nullable Future<?> deadline;
    private @Nullable Thread worker;

    private Connection(SocketChannel channel, Handler handler, ConnectionLimiter limiter, HttpLimits limits) {
        this.channel = channel;
        this.handler = handler;
        this.limiter = limiter;
        this.limits = limits;
    }

    static void serve(SocketChannel channel, Handler handler, ConnectionLimiter limiter, HttpLimits limits) {
        if (!limiter.admit(channel)) {
            var _ = channel.close();
            return;
        }
        Connection connection = new Connection(channel, handler, limiter, limits);
        HttpDecoderConfig decoding = new HttpDecoderConfig()
                .setMaxInitialLineLength(LONGEST_LINE)
                .setMaxHeaderSize(LONGEST_HEADERS)
                .setStrictLineParsing(false); // Hand-written probes end their lines with a bare LF, which Go takes.
        channel.pipeline()
                .addLast(connection.meter, new HttpRequestDecoder(decoding), new HttpResponseEncoder(), connection);
        connection.enter(State.READING, limits.requestTimeout());
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
        if (part.decoderResult().cause() instanceof TooLongFrameException) {
            close();
        } else if (part.decoderResult().isFailure()) {
            enqueue(new Pending(null, false, false));
        } else if (part instanceof HttpRequest head) {
            boolean headOnly = head.method().equals(HttpMethod.HEAD);
            if (HttpUtil.is100ContinueExpected(head)) {
                enqueue(new Pending(head.uri(), headOnly, false));
            } else {
                awaitingBody = new Pending(head.uri(), headOnly, HttpUtil.isKeepAlive(head));
            }
        } else if (part instanceof LastHttpContent && awaitingBody != null) {
            Pending complete = awaitingBody;
            awaitingBody = null;
            enqueue(complete);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        cancelDeadline();
        if (worker != null) {
            worker.interrupt();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        log.debug("Closing the connection from {}: {}", channel.remoteAddress(), cause.toString());
        close();
    }

    private void received(long estimate) {
        requestBytes = Math.max(requestBytes, estimate);
        limiter.hold(channel, requestBytes);
        if (state == State.KEPT_ALIVE) {
            enter(State.READING, limits.requestTimeout());
        }
    }

    private void enqueue(Pending request) {
        meter.reset();
        pending.add(request);
        if (state != State.ANSWERING) {
            answerNext();
        }
    }

    private void answerNext() {
        if (!channel.isActive()) {
            return;
        }
        Pending request = pending.poll();
        channel.config().setAutoRead(request == null);
        if (request == null) {
            enter(State.KEPT_ALIVE, limits.idleTimeout());
            return;
        }
        enter(State.ANSWERING, limits.answerTimeout());
        switch (replyTo(request.target())) {
            case Response response -> send(request, response, response.body().getBytes(UTF_8));
            case HttpReply.Deferred(Callable<Response> work) -> defer(request, work);
            case HttpReply.HangUp() -> close();
        }
    }

    private HttpReply replyTo(@Nullable String target) {
        if (target == null) {
            return BAD_REQUEST;
        }
        HttpRequestHead request;
        try {
            request = HttpRequestHead.of(target, channel.localAddress(), channel.remoteAddress());
        } catch (IllegalArgumentException e) {
            return BAD_REQUEST;
        }
        try {
            return handler.handle(request);
        } catch (RuntimeException e) {
            return failed(e);
        }
    }

    private void defer(Pending request, Callable<Response> work) {
        limiter.markBusy(channel);
        limiter.limitBusy();
        worker = Thread.startVirtualThread(() -> {
            Response response = call(work);
            byte[] body = response.body().getBytes(UTF_8);
            channel.eventLoop().execute(() -> send(request, response, body));
        });
    }

    private Response call(Callable<Response> work) {
        try {
            return work.call();
        } catch (Exception e) {
            // On a closed connection the failure is our own interrupt, and nobody gets the answer.
            return channel.isActive() ? failed(e) : SERVER_ERROR;
        }
    }

    private Response failed(Exception cause) {
        log.warn("Cannot answer a request on {}: {}", channel.localAddress(), cause.toString());
        return SERVER_ERROR;
    }

    private void send(Pending request, Response response, byte[] body) {
        worker = null;
        limiter.markIdle(channel);
        limiter.hold(channel, requestBytes + body.length);
        ResponseWriter.write(channel, response, body, request.headOnly(), request.keepAlive())
                .addListener(written -> {
                    if (written.isSuccess() && request.keepAlive()) {
                        limiter.hold(channel, requestBytes);
                        // A scheduled task runs after the other clients have had their turn.
                        var _ = channel.eventLoop().schedule(this::answerNext, 0, TimeUnit.NANOSECONDS);
                    } else {
                        close();
                    }
                });
    }

    private void enter(State next, Duration timeout) {
        state = next;
        cancelDeadline();
        deadline = channel.eventLoop().schedule(this::close, timeout.toNanos(), TimeUnit.NANOSECONDS);
    }

    private void cancelDeadline() {
        if (deadline != null) {
            deadline.cancel(false);
        }
    }

    private void close() {
        var _ = channel.close();
    }
}
