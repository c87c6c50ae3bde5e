package io.nodeplane.http;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.handler.codec.DateFormatter;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.time.Instant;
import java.util.Date;

/** Turns a {@link Response} into Netty's messages. */
final class ResponseWriter {
    /** For each write, Java copies a whole buffer to native memory, which it then keeps. */
    private static final int PIECE = 16 << 10;

    private ResponseWriter() {}

    /** The future completes when the kernel has taken the last byte. */
    static ChannelFuture write(Channel channel, Response response, byte[] body, boolean headOnly, boolean keepAlive) {
        HttpResponse head =
                new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(response.status()));
        response.headers().forEach(head.headers()::set);
        head.headers()
                .set("Date", DateFormatter.format(Date.from(Instant.now())))
                .setInt("Content-Length", body.length)
                .set("Connection", keepAlive ? "keep-alive" : "close");
        var _ = channel.write(head);
        for (int from = 0; !headOnly && from < body.length; from += PIECE) {
            var _ = channel.write(
                    new DefaultHttpContent(Unpooled.wrappedBuffer(body, from, Math.min(PIECE, body.length - from))));
        }
        return channel.writeAndFlush(LastHttpContent.EMPTY_LAST_CONTENT);
    }
}
