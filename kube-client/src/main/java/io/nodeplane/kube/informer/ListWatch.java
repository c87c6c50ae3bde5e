package io.nodeplane.kube.informer;

import static io.nodeplane.document.Unset.or;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.Watcher;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.client.Envelopes;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/**
 * The requests of one informer, which makes one at a time. Each is retried until it succeeds.
 *
 * <p>Lists are answered from the API server's watch cache, as client-go's are. Only if the cache cannot serve the
 * version that we have already seen does a list page through etcd.
 */
final class ListWatch<V> {
    /** The API server gives up on a list after a minute, so one that is silent for longer is lost. */
    private static final Duration LIST_SILENCE = Duration.ofSeconds(60);

    /** The server sends a bookmark every minute. HTTP/2's pings find a dead connection sooner; HTTP/1.1 has only this. */
    private static final Duration WATCH_SILENCE = Duration.ofSeconds(90);

    /** Each watch is ended after one to two times this, so that the nodes spread over the API servers again. */
    private static final int LEAST_WATCH_SECONDS = 300;

    /** A watch that ends sooner, with no event, counts as refused. */
    private static final Duration SHORTEST_WATCH = Duration.ofSeconds(1);

    private static final String ANY_VERSION = "0";
    private static final String NEWEST_VERSION = "";

    /** The watch cache ignores it, and sends everything at once. */
    private static final String PAGE_SIZE = "500";

    record Listing<V>(List<Item<V>> items, String version) {}

    private final ApiClient client;
    private final Resource resource;
    private final Codec<V> codec;
    private final RetryState retries;
    private String fieldSelector;
    private String version = ANY_VERSION;

    ListWatch(ApiClient client, Resource resource, Codec<V> codec, RetryState retries) {
        this.client = client;
        this.resource = resource;
        this.codec = codec;
        this.retries = retries;
        this.fieldSelector = or(resource.fieldSelector(), resource.optionalFieldSelector());
    }

    /** Never older than what has been delivered. The items that are {@code known} already lose their values. */
    Listing<V> list(Predicate<Item<V>> known) throws InterruptedException {
        while (true) {
            try {
                return listOnce(known);
            } catch (ApiException e) {
                if (e.status() == HttpURLConnection.HTTP_BAD_REQUEST
                        && !fieldSelector.equals(resource.fieldSelector())) {
                    fieldSelector = resource.fieldSelector();
                } else if (isVersionUnavailable(e) && !version.equals(NEWEST_VERSION)) {
                    version = NEWEST_VERSION;
                } else {
                    retries.failed(e);
                }
            } catch (IOException | RuntimeException e) {
                retries.failed(e);
            }
        }
    }

    /** Follows the last list. Returns when the server no longer has the version to go on from, and a new list is needed. */
    void watch(BiConsumer<Watcher.Action, Item<V>> events) throws InterruptedException {
        while (true) {
            try {
                watchOnce(events);
            } catch (IOException | RuntimeException e) {
                retries.failed(e);
                if (e instanceof ApiException refusal && needsNewList(refusal)) {
                    return;
                }
            }
        }
    }

    private Listing<V> listOnce(Predicate<Item<V>> known) throws IOException, InterruptedException {
        List<Item<V>> items = new ArrayList<>();
        // With a limit, any other version would be asked of etcd, and exactly.
        String limit = version.equals(ANY_VERSION) || version.equals(NEWEST_VERSION) ? PAGE_SIZE : "";
        String query = parameter("resourceVersion", version) + parameter("limit", limit);
        while (true) {
            Decoder.ListPosition position;
            try (ApiClient.Body body = get(query, LIST_SILENCE)) {
                position = Decoder.of(body, codec)
                        .readList(item -> items.add(known.test(item) ? item.withoutValue() : item));
            } catch (SocketTimeoutException e) {
                throw new IOException("the list has stalled for " + LIST_SILENCE.toSeconds() + " s", e);
            }
            if (position.continueToken().isEmpty()) {
                version = position.version();
                return new Listing<>(items, version);
            }
            query = parameter("continue", position.continueToken()) + parameter("limit", PAGE_SIZE);
        }
    }

    /** Returns if the next watch may follow at once. */
    private void watchOnce(BiConsumer<Watcher.Action, Item<V>> events) throws IOException, InterruptedException {
        String from = version;
        int seconds = ThreadLocalRandom.current().nextInt(LEAST_WATCH_SECONDS, 2 * LEAST_WATCH_SECONDS);
        ApiClient.Body body = get(
                "&watch=true&allowWatchBookmarks=true&timeoutSeconds=" + seconds + parameter("resourceVersion", from),
                WATCH_SILENCE);
        long opened = System.nanoTime();
        try (body) {
            retries.watchOpened();
            Decoder.of(body, codec).readWatch((action, item) -> {
                events.accept(action, item);
                version = or(item.version(), version);
            });
        } catch (ApiException e) {
            throw e;
        } catch (IOException e) {
            // A connection that breaks in its time is no refusal. If the server is gone, the next request will tell.
            if (!hasServed(from, opened) || Thread.currentThread().isInterrupted()) {
                throw new IOException(
                        "the watch broke at once: " + requireNonNullElse(e.getMessage(), "it was cut short"), e);
            }
        }
        if (!hasServed(from, opened)) {
            throw new IOException("the API server ended the watch at once");
        }
    }

    private boolean hasServed(String fromVersion, long openedNanos) {
        return !version.equals(fromVersion) || System.nanoTime() - openedNanos > SHORTEST_WATCH.toNanos();
    }

    private ApiClient.Body get(String query, Duration silence) throws IOException, InterruptedException {
        String parameters = parameter("labelSelector", resource.labelSelector())
                + parameter("fieldSelector", fieldSelector)
                + query;
        String accept = (codec instanceof Codec.WithProtobuf ? Envelopes.MEDIA_TYPE + ", " : "") + "application/json";
        return client.stream(resource.path() + parameters.replaceFirst("^&", "?"), accept, silence);
    }

    /** A 400 may come from an older server of the cluster, for the optional selector. A list finds that out. */
    private static boolean needsNewList(ApiException refusal) {
        return isVersionUnavailable(refusal) || refusal.status() == HttpURLConnection.HTTP_BAD_REQUEST;
    }

    /** The version is too old, or it is too new because etcd has been restored from a backup. */
    private static boolean isVersionUnavailable(ApiException refusal) {
        return refusal.status() == HttpURLConnection.HTTP_GONE
                || String.valueOf(refusal.getMessage()).contains("Too large resource version");
    }

    private static String parameter(String name, String value) {
        return value.isEmpty() ? "" : ApiClient.path("&%s=%s", name, value);
    }
}
