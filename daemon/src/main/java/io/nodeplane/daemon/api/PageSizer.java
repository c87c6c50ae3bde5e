package io.nodeplane.daemon.api;

import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Keeps the pages of one resource's lists under a size in bytes, because fabric8 holds a page's whole body.
 *
 * <p>The API server takes only a number of objects, and an object may have a hundred bytes or a million. So a page that
 * turns out too large is broken off and asked for again with fewer, and each page's size sets the number for the next.
 */
final class PageSizer {
    /** As it travels, which may be compressed. 500 ordinary Services or slices stay well under it. */
    static final int LARGEST_PAGE = 2 << 20;

    private static final int STEP = 4;
    private static final Pattern LIMIT = Pattern.compile("(?<=[?&]limit=)[1-9]\\d{0,8}(?=&|$)");

    private volatile int fitting = Integer.MAX_VALUE;

    static boolean isPaged(HttpRequest request) {
        return LIMIT.matcher(request.uri().toString()).find();
    }

    <T> CompletableFuture<HttpResponse<T>> send(
            HttpRequest request,
            HttpResponse.BodyHandler<T> body,
            BiFunction<HttpRequest, HttpResponse.BodyHandler<T>, CompletableFuture<HttpResponse<T>>> client) {
        Matcher asked = LIMIT.matcher(request.uri().toString());
        if (!asked.find()) {
            throw new IllegalArgumentException(request.uri() + " asks for no page");
        }
        int limit = Math.min(Integer.parseInt(asked.group()), fitting);
        HttpRequest sized = HttpRequest.newBuilder(request, (_, _) -> true)
                .uri(URI.create(asked.replaceFirst(Integer.toString(limit))))
                .build();
        // One object must be taken at any size, and so must the answer of a server that ignores the limit.
        BoundedBody<T> page = new BoundedBody<>(body, limit == 1 ? Long.MAX_VALUE : LARGEST_PAGE);
        return client.apply(sized, page).thenCompose(answer -> {
            if (page.isTooLarge()) {
                page.discard();
                fitting = Math.max(1, limit / STEP);
                return send(request, body, client);
            }
            if (page.size() > 0) {
                // Aims at half the largest size, so that pages of uneven objects seldom have to be asked for twice.
                double growth = Math.min(STEP, LARGEST_PAGE / 2.0 / page.size());
                fitting = (int) Math.max(1, limit * growth);
            }
            return CompletableFuture.completedFuture(answer);
        });
    }
}
