package io.nodeplane.daemon.api;

import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;

/** Asks for lists in the form that is quickest to get. {@link SlimSerialization} reads whichever form comes. */
final class ListRequests {
    private static final int FORBIDDEN = 403;

    private ListRequests() {}

    static <T> CompletableFuture<HttpResponse<T>> send(
            HttpRequest plain,
            HttpResponse.BodyHandler<T> body,
            BiFunction<HttpRequest, HttpResponse.BodyHandler<T>, CompletableFuture<HttpResponse<T>>> client) {
        String path = plain.uri().getPath();
        if (!path.endsWith("/services") && !path.endsWith("/endpointslices")) {
            return client.apply(plain, body);
        }
        // Inflating is native code and decrypting is not, so a list arrives sooner compressed.
        HttpRequest compact = HttpRequest.newBuilder(plain, (_, _) -> true)
                .setHeader("Accept", "application/vnd.kubernetes.protobuf, application/json")
                .setHeader("Accept-Encoding", "gzip")
                .build();
        // fabric8 reads a refusal only as JSON, and this one's text names the missing right.
        return client.apply(
                        compact,
                        head -> head.statusCode() == FORBIDDEN
                                ? HttpResponse.BodySubscribers.<T>replacing(null)
                                : body.apply(head))
                .thenCompose(answer -> answer.statusCode() == FORBIDDEN
                        ? client.apply(plain, body)
                        : CompletableFuture.completedFuture(answer));
    }
}
