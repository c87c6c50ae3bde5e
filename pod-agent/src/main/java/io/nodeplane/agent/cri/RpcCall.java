package io.nodeplane.agent.cri;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.Http2StreamFrame;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One request, and its replies, on one HTTP/2 stream. Each message follows a flag for compression and its length. */
final class RpcCall extends SimpleChannelInboundHandler<Http2StreamFrame> {
    private static final int LARGEST_REPLY = 16 << 20;
    private static final int PREFIX = 1 + Integer.BYTES;

    /** The header has room for eight digits. */
    private static final long LONGEST_TIMEOUT = 99_999_999;

    /** It runs on the event loop. What it throws ends the call. */
    @FunctionalInterface
    interface Receiver {
        void receive(byte[] message) throws RpcException;
    }

    private final Http2Headers headers = new DefaultHttp2Headers();
    private final byte[] request;
    private final Receiver receiver;
    private final CompletableFuture<RpcStatus> end = new CompletableFuture<>();
    private final ByteBuffer prefix = ByteBuffer.allocate(PREFIX);
    private @Nullable ByteBuffer message;

    /** A timeout of zero is none. It is only passed on to the server. */
    RpcCall(String authority, String method, byte[] request, Duration timeout, Receiver receiver) {
        this.request = request;
        this.receiver = receiver;
        headers.method("POST")
                .scheme("http")
                .authority(authority)
                .path("/" + method)
                .add("content-type", "application/grpc")
                .add("te", "trailers");
        if (!timeout.isZero()) {
            headers.add(
                    "grpc-timeout",
                    timeout.toMillis() < LONGEST_TIMEOUT
                            ? (timeout.toMillis() + 1) + "m"
                            : Math.min(timeout.toSeconds() + 1, LONGEST_TIMEOUT) + "S");
        }
    }

    /** Completing or cancelling it from outside resets the stream, so that the server gives up too. */
    CompletableFuture<RpcStatus> end() {
        return end;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        var _ = context.write(new DefaultHttp2HeadersFrame(headers));
        ByteBuf body = Unpooled.buffer(PREFIX + request.length)
                .writeByte(0)
                .writeInt(request.length)
                .writeBytes(request);
        context.writeAndFlush(new DefaultHttp2DataFrame(body, true)).addListener(written -> {
            if (!written.isSuccess()) {
                end.complete(RpcStatus.unavailable(written.cause()));
            }
        });
        // Queued, because a stream that the server has just ended closes by itself, with no reset.
        var _ = end.whenComplete((_, _) -> context.executor().execute(() -> {
            var _ = context.close();
        }));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Http2StreamFrame frame) {
        if (end.isDone()) {
            return;
        }
        try {
            if (frame instanceof Http2HeadersFrame head) {
                read(head);
            } else if (frame instanceof Http2DataFrame data) {
                read(data.content());
            }
        } catch (RpcException e) {
            end.complete(e.status());
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof Http2ResetFrame reset) {
            end.complete(
                    new RpcStatus(codeOf(reset), "the server reset the stream with the code " + reset.errorCode()));
        }
        context.fireUserEventTriggered(event);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        end.complete(new RpcStatus(RpcStatus.Code.UNAVAILABLE, "the connection was closed"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        end.complete(new RpcStatus(RpcStatus.Code.INTERNAL, cause.toString()));
    }

    private static RpcStatus.Code codeOf(Http2ResetFrame reset) {
        if (reset.errorCode() == Http2Error.CANCEL.code()) {
            return RpcStatus.Code.CANCELLED;
        }
        return reset.errorCode() == Http2Error.REFUSED_STREAM.code()
                ? RpcStatus.Code.UNAVAILABLE
                : RpcStatus.Code.INTERNAL;
    }

    private void read(Http2HeadersFrame head) throws RpcException {
        CharSequence http = head.headers().status();
        if (http != null && !"200".contentEquals(http) && !head.headers().contains("grpc-status")) {
            throw failure(RpcStatus.Code.UNKNOWN, "unexpected HTTP status " + http);
        }
        if (head.isEndStream()) {
            RpcStatus status = RpcStatus.of(head.headers());
            if (status.code() == RpcStatus.Code.OK && prefix.position() > 0) {
                throw failure(RpcStatus.Code.INTERNAL, "the reply was cut short");
            }
            end.complete(status);
        }
    }

    private void read(ByteBuf data) throws RpcException {
        while (data.isReadable()) {
            if (message == null && fill(prefix, data)) {
                message = ByteBuffer.allocate(announcedLength());
            }
            if (message != null && fill(message, data)) {
                receiver.receive(message.array());
                message = null;
                prefix.clear();
            }
        }
    }

    private int announcedLength() throws RpcException {
        if (prefix.get(0) != 0) {
            throw failure(RpcStatus.Code.INTERNAL, "the reply is compressed, or is not gRPC");
        }
        long length = Integer.toUnsignedLong(prefix.getInt(1));
        if (length > LARGEST_REPLY) {
            throw failure(
                    RpcStatus.Code.RESOURCE_EXHAUSTED,
                    "the reply of " + length + " bytes exceeds the limit of " + LARGEST_REPLY);
        }
        return (int) length;
    }

    /** Says whether the target is full. */
    private static boolean fill(ByteBuffer target, ByteBuf data) {
        int length = Math.min(target.remaining(), data.readableBytes());
        data.readBytes(target.slice(target.position(), length));
        return !target.position(target.position() + length).hasRemaining();
    }

    private static RpcException failure(RpcStatus.Code code, String message) {
        return new RpcException(new RpcStatus(code, message));
    }
}
