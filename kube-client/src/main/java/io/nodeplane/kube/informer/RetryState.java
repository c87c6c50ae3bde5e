package io.nodeplane.kube.informer;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.retry.Backoff;
import io.nodeplane.kube.retry.Recent;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How one resource's requests are faring. It waits out each failure, and logs each cause once a minute. */
final class RetryState {
    private static final Logger log = LoggerFactory.getLogger(Informer.class);

    // Both are client-go's. With jitter, retries come 30 to 60 s apart at most.
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(30);
    private static final Duration CALM_BEFORE_RESET = Duration.ofMinutes(2);

    private final Resource resource;
    private final Backoff backoff;
    private final Recent<Integer> logged = new Recent<>(Duration.ofMinutes(1), System::nanoTime);
    private volatile boolean failed;
    private int failures;
    private long lastRetryNanos = System.nanoTime();
    private boolean warned;
    private volatile boolean watching;
    private volatile String lastFailure = "the API server has not answered yet";

    RetryState(Resource resource) {
        this.resource = resource;
        this.backoff = new Backoff(resource.firstRetry(), LONGEST_DELAY);
    }

    boolean isWatching() {
        return watching;
    }

    boolean hasFailed() {
        return failed;
    }

    String lastFailure() {
        return lastFailure;
    }

    void watchOpened() {
        watching = true;
        if (warned) {
            warned = false;
            log.info("Watching {} again", resource);
        }
    }

    /** Returns when it is time for the next request. */
    void failed(Exception failure) throws InterruptedException {
        watching = false;
        failed = true;
        lastFailure = requireNonNullElse(failure.getMessage(), failure.toString());
        failures = System.nanoTime() - lastRetryNanos > CALM_BEFORE_RESET.toNanos() ? 1 : failures + 1;
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        report(failure);
        Duration asked = failure instanceof ApiException refusal ? refusal.retryAfter() : Duration.ZERO;
        Thread.sleep(Collections.max(List.of(asked, backoff.jitteredAfter(failures))));
        lastRetryNanos = System.nanoTime();
    }

    private void report(Exception failure) {
        int status = failure instanceof ApiException refusal ? refusal.status() : 0;
        if (backoff.after(failures).compareTo(Resource.USUAL_FIRST_RETRY) < 0 || !logged.add(status)) {
            return;
        }
        if (status == HttpURLConnection.HTTP_GONE) {
            log.info("Listing {} again: HTTP 410: the position of the watch has expired", resource);
            return;
        }
        warned = true;
        String cause = switch (status) {
            case 0 -> lastFailure;
            case 401 -> "HTTP 401: the API server does not accept our credentials; check the kubeconfig or the token";
            case 403 -> "HTTP 403: " + lastFailure + "; " + resource.adviceIfForbidden();
            case 429 -> "HTTP 429: the API server is throttling us";
            default -> "HTTP " + status + ": " + lastFailure.replaceFirst("^HTTP \\d+$", "the API server refuses it");
        };
        log.warn("Cannot list or watch {}, so nothing changes here while we retry: {}", resource, cause);
    }
}
