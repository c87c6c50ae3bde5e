package io.nodeplane.http;

import java.util.Map;
import java.util.function.Supplier;

/** Answers on one port. */
@FunctionalInterface
public interface Handler {
    /** Runs on the one thread that serves every port, so whatever is slow must go into a {@link HttpReply.Deferred}. */
    HttpReply handle(HttpRequestHead request);

    /** Answers exact paths, and 404 for all others. */
    static Handler routes(Map<String, Supplier<HttpReply>> byPath) {
        return request -> byPath.getOrDefault(request.path(), () -> Response.text(404, "404 page not found\n"))
                .get();
    }
}
