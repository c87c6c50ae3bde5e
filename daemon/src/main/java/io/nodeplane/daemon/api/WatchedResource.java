package io.nodeplane.daemon.api;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.KubernetesClientException;
import io.nodeplane.core.source.ApiSource;
import io.nodeplane.core.time.Backoff;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.core.time.Recent;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One informer's requests, with what fabric8 leaves undone.
 *
 * <p>It resumes a watch without telling the informer of any refusal, ignores {@code Retry-After}, asks for ever for a
 * position that was refused with 410, and does not back off from watches that open and then fail.
 */
final class WatchedResource {
    private static final Logger log = LoggerFactory.getLogger(WatchedResource.class);
    private static final int GONE = 410;
    private static final int UNAVAILABLE = 503;
    private static final int TRIES_BEFORE_PLAIN_HTTP = 3;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(8);

    /** Well within the request timeout, which runs during the pause. */
    private static final long LONGEST_RETRY_AFTER_SECONDS = 30;

    private final String name;
    private final Recent<Integer> complaints = new Recent<>(Duration.ofMinutes(1), System::nanoTime);
    private final Backoff afterBreaks = new Backoff(FIRST_PAUSE, LONGEST_PAUSE);
    private final Deadline nextRequest = new Deadline(System::nanoTime);
    private boolean up;
    private boolean watchedSinceList;
    private boolean complained;
    private int unavailableInARow;

    WatchedResource(String name) {
        this.name = name;
    }

    /** Only an accepted watch ends an outage, because the right to list is not enough to stay current. */
    synchronized boolean isUp() {
        return up;
    }

    <T> CompletableFuture<HttpResponse<T>> list(Supplier<CompletableFuture<HttpResponse<T>>> send) {
        return afterPause(send).whenComplete((answer, _) -> listed(answer));
    }

    /** What fabric8 falls back on where a gateway passes no WebSocket. It has no {@link Heartbeat}. */
    <T> CompletableFuture<HttpResponse<T>> watchOverPlainHttp(Supplier<CompletableFuture<HttpResponse<T>>> send) {
        return afterPause(send).whenComplete((answer, _) -> {
            if (answer == null) {
                lost();
            } else if (answer.statusCode() >= 400) {
                broke(answer.statusCode());
            } else {
                opened();
            }
        });
    }

    CompletableFuture<WebSocket> watch(
            WebSocket.Listener informer, Function<WebSocket.Listener, CompletableFuture<WebSocket>> open) {
        return afterPause(() -> open.apply(new WatchListener(informer, this))).exceptionallyCompose(failure -> {
            lost();
            Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
            if (cause instanceof WebSocketHandshakeException refusal && refused(refusal.getResponse())) {
                // The one error that makes fabric8 give a watch up, so that its informer lists again.
                informer.onError(null, new ProtocolException("HTTP 410: the position of the watch has expired"));
            }
            return CompletableFuture.failedFuture(keepingWebSockets(requireNonNullElse(cause, failure)));
        });
    }

    synchronized void opened() {
        up = true;
        unavailableInARow = 0;
        watchedSinceList = true;
        if (complained) {
            log.info("Watching {} again", name);
            complained = false;
        }
    }

    synchronized void delivered() {
        afterBreaks.reset();
    }

    synchronized void lost() {
        up = false;
    }

    /** The server has ended an open watch with this status. */
    synchronized void broke(int status) {
        up = false;
        nextRequest.setAfter(afterBreaks.next());
        complain(status);
    }

    private synchronized void listed(@Nullable HttpResponse<?> answer) {
        watchedSinceList = false;
        if (answer == null || answer.statusCode() >= 400) {
            up = false;
        }
        if (answer != null) {
            heedRetryAfter(answer);
        }
    }

    /** Returns whether the informer must be made to list. It hears of a refusal only if that follows its list. */
    private synchronized boolean refused(HttpResponse<?> answer) {
        heedRetryAfter(answer);
        if (watchedSinceList && answer.statusCode() != GONE) {
            complain(answer.statusCode());
        }
        return watchedSinceList && answer.statusCode() == GONE;
    }

    /** After a list, fabric8 takes one 503 or lost connection for a lack of WebSockets, and does without them. */
    private synchronized Throwable keepingWebSockets(Throwable failure) {
        boolean refused = failure instanceof WebSocketHandshakeException;
        boolean unavailable = failure instanceof WebSocketHandshakeException refusal
                && refusal.getResponse().statusCode() == UNAVAILABLE;
        if (watchedSinceList || (refused && !unavailable) || ++unavailableInARow >= TRIES_BEFORE_PLAIN_HTTP) {
            return failure;
        }
        return new KubernetesClientException(
                "cannot open a watch", unavailable ? new IOException("HTTP 503: the watch was refused") : failure);
    }

    private void heedRetryAfter(HttpResponse<?> answer) {
        answer.headers()
                .firstValue("Retry-After")
                .filter(seconds -> seconds.matches("\\d{1,9}"))
                .ifPresent(seconds -> nextRequest.setAfter(
                        Duration.ofSeconds(Math.min(Long.parseLong(seconds), LONGEST_RETRY_AFTER_SECONDS))));
    }

    private <T> CompletableFuture<T> afterPause(Supplier<CompletableFuture<T>> send) {
        long nanos = nanosToWait();
        return nanos <= 0
                ? send.get()
                : CompletableFuture.runAsync(() -> {}, CompletableFuture.delayedExecutor(nanos, TimeUnit.NANOSECONDS))
                        .thenCompose(_ -> send.get());
    }

    private synchronized long nanosToWait() {
        return nextRequest.remaining().toNanos();
    }

    private void complain(int status) {
        if (!complaints.add(status)) {
            return;
        }
        if (status == GONE) {
            log.info("Listing {} again: HTTP 410: the position of the watch has expired", name);
        } else {
            log.warn(
                    "Cannot watch {}, so the rules stay as they are while we retry: {}",
                    name,
                    ApiSource.explain(status, "the API server refuses it"));
            complained = true;
        }
    }
}
