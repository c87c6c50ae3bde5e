package io.nodeplane.http;

import io.netty.handler.codec.http.QueryStringDecoder;
import java.net.InetSocketAddress;
import java.util.regex.Pattern;

/**
 * What a route may know of a request. No route takes a body or tells methods apart.
 *
 * @param path with its escapes decoded
 * @param rawQuery as it was sent, or empty
 */
public record HttpRequestHead(String path, String rawQuery, InetSocketAddress local, InetSocketAddress remote) {
    /** A client that takes us for an HTTP proxy sends these ahead of the path. */
    private static final Pattern SCHEME_AND_HOST = Pattern.compile("^[a-zA-Z]+://[^/?]*");

    /** Throws {@link IllegalArgumentException} if the path has a malformed escape. */
    static HttpRequestHead of(String target, InetSocketAddress local, InetSocketAddress remote) {
        QueryStringDecoder url =
                new QueryStringDecoder(SCHEME_AND_HOST.matcher(target).replaceFirst(""));
        return new HttpRequestHead(url.path(), url.rawQuery(), local, remote);
    }
}
