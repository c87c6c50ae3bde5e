package io.nodeplane.http;

import java.util.HashMap;
import java.util.Map;

/** A whole answer. */
public record Response(int status, Map<String, String> headers, String body) implements HttpReply {
    public static Response of(int status, String contentType, String body) {
        return new Response(status, Map.of("Content-Type", contentType, "X-Content-Type-Options", "nosniff"), body);
    }

    public static Response text(int status, String body) {
        return of(status, "text/plain; charset=utf-8", body);
    }

    public static Response json(int status, String body) {
        return of(status, "application/json", body);
    }

    public Response withHeader(String name, String value) {
        Map<String, String> all = new HashMap<>(headers);
        all.put(name, value);
        return new Response(status, all, body);
    }
}
