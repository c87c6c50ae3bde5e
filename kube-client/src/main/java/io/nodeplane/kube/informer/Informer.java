package io.nodeplane.kube.informer;

import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.api.model.ListMeta;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.dsl.internal.AbstractWatchManager;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.impl.DefaultSharedIndexInformer;
import io.fabric8.kubernetes.client.informers.impl.ListerWatcher;
import io.nodeplane.kube.client.ApiClient;
import java.net.HttpURLConnection;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Delivers a resource's objects and then their changes. It keeps none of them, and never gives up. */
public final class Informer<V> implements AutoCloseable {
    /** Its methods are called one at a time, and the next object is not read until they return. */
    public interface Handler<V> {
        /** The object is new, or has changed. */
        void updated(ObjectKey key, V value);

        void deleted(ObjectKey key);

        /** A whole list has been delivered. Until the first, a missing object means nothing. */
        void listed();
    }

    private final RetryState retries;
    private final VersionStore<V> store = new VersionStore<>();
    private final Requests requests;
    private final DefaultSharedIndexInformer<Item<V>, DefaultKubernetesResourceList<Item<V>>> informer;

    public Informer(ApiClient client, Resource resource, Codec<V> codec, Handler<V> handler) {
        this.retries = new RetryState(resource);
        this.requests = new Requests(resource, new ListWatch<>(client, resource, codec, retries));
        @SuppressWarnings("unchecked") // A class literal has no type arguments.
        Class<Item<V>> type = (Class<Item<V>>) (Class<?>) Item.class;
        this.informer = new DefaultSharedIndexInformer<>(type, requests, 0, Runnable::run);
        informer.itemStore(store);
        informer.removeNamespaceIndex();
        informer.exceptionHandler((_, _) -> true);
        informer.addEventHandler(new Delivery<>(handler));
    }

    public void start() {
        var _ = informer.start();
    }

    /** Whether a watch is open. The right to list is not enough to stay current. */
    public boolean isWatching() {
        return retries.isWatching();
    }

    /** Whether any request has failed so far. */
    public boolean hasFailed() {
        return retries.hasFailed();
    }

    /** Why the last request has failed, or that none has been answered yet. */
    public String lastFailure() {
        return retries.lastFailure();
    }

    @Override
    public void close() {
        informer.stop();
        requests.close();
    }

    private record Delivery<V>(Handler<V> handler) implements ResourceEventHandler<Item<V>> {
        @Override
        public void onAdd(Item<V> item) {
            item.value().ifPresent(value -> handler.updated(item.key(), value));
        }

        @Override
        public void onUpdate(Item<V> before, Item<V> after) {
            onAdd(after);
        }

        @Override
        public void onDelete(Item<V> item, boolean finalStateUnknown) {
            handler.deleted(item.key());
        }

        @Override
        public void onList(String resourceVersion, boolean remainedEmpty) {
            handler.listed();
        }
    }

    private interface Request {
        void run() throws InterruptedException;
    }

    /**
     * Gives the informer our requests in place of fabric8's, which hold a whole list in memory, ignore {@code Retry-After}
     * and hide a refused watch.
     */
    private final class Requests implements ListerWatcher<Item<V>, DefaultKubernetesResourceList<Item<V>>> {
        private final Resource resource;
        private final ListWatch<V> listWatch;
        private @Nullable Thread current;
        private boolean closed;

        Requests(Resource resource, ListWatch<V> listWatch) {
            this.resource = resource;
            this.listWatch = listWatch;
        }

        @Override
        public CompletableFuture<DefaultKubernetesResourceList<Item<V>>> submitList(ListOptions options) {
            CompletableFuture<DefaultKubernetesResourceList<Item<V>>> result = new CompletableFuture<>();
            inBackground(() -> {
                ListWatch.Listing<V> listing = listWatch.list(store::holds);
                DefaultKubernetesResourceList<Item<V>> list = new DefaultKubernetesResourceList<>();
                list.setItems(listing.items());
                list.setMetadata(new ListMeta());
                list.getMetadata().setResourceVersion(listing.version());
                result.complete(list);
            });
            return result;
        }

        /** The informer accepts that it gets no watch manager, which it would need only to end the watch. */
        @Override
        public CompletableFuture<@Nullable AbstractWatchManager<Item<V>>> submitWatch(
                ListOptions options, Watcher<Item<V>> watcher) {
            inBackground(() -> {
                listWatch.watch(watcher::eventReceived);
                String expired = "the watch has expired";
                watcher.onClose(new WatcherException(
                        expired, new KubernetesClientException(expired, HttpURLConnection.HTTP_GONE, null)));
            });
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public @Nullable Long getLimit() {
            return null;
        }

        /** In milliseconds. {@link RetryState} has waited already. */
        @Override
        public int getWatchReconnectInterval() {
            return 1;
        }

        @Override
        public String getApiEndpointPath() {
            return resource.path();
        }

        @Override
        public Config getConfig() {
            return Config.empty();
        }

        synchronized void close() {
            closed = true;
            if (current != null) {
                current.interrupt();
            }
        }

        private synchronized void inBackground(Request request) {
            if (!closed) {
                current = Thread.ofVirtual().name(resource.toString()).start(() -> {
                    try {
                        request.run();
                    } catch (InterruptedException _) {
                        // The informer has been closed.
                    }
                });
            }
        }
    }
}
