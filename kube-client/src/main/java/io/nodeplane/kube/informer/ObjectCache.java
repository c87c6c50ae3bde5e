package io.nodeplane.kube.informer;

import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** A local copy of a resource's objects, as the values that a codec makes of them. An informer keeps it current. */
public final class ObjectCache<V> implements AutoCloseable {
    private final Map<ObjectKey, V> values = new ConcurrentHashMap<>();
    private final CountDownLatch listed = new CountDownLatch(1);
    private final Informer<V> informer;

    /** The listener hears of every change, and must not block. */
    public ObjectCache(ApiClient client, Resource resource, Codec<V> codec, Runnable onChange) {
        informer = new Informer<>(client, resource, codec, new Informer.Handler<>() {
            @Override
            public void updated(ObjectKey key, V value) {
                values.put(key, value);
                onChange.run();
            }

            @Override
            public void deleted(ObjectKey key) {
                values.remove(key);
                onChange.run();
            }

            @Override
            public void listed() {
                listed.countDown();
                onChange.run();
            }
        });
    }

    public void start() {
        informer.start();
    }

    /** Whether a whole list has been delivered. Until then, a missing object means nothing. */
    public boolean isListed() {
        return listed.getCount() == 0;
    }

    /** Throws with the reason if there is no list in time. */
    public void awaitListed(Duration longest) throws IOException, InterruptedException {
        if (!listed.await(longest.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new IOException(informer.lastFailure());
        }
    }

    public Collection<V> values() {
        return values.values();
    }

    @Override
    public void close() {
        informer.close();
    }
}
