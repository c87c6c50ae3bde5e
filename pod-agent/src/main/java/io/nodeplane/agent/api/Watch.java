package io.nodeplane.agent.api;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.nodeplane.agent.spec.Json;
import io.nodeplane.informer.Informers;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An informer that never gives up, and keeps of each object only what {@code convert} makes of it. */
public final class Watch<V> implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Watch.class);

    /** A node may read a pod's objects only a moment after the pod is bound, so the first refusals are normal. */
    private static final int FAILURES_WORTH_A_WARNING = 4;

    private final Map<String, V> byKey = new ConcurrentHashMap<>();
    private final CountDownLatch listed = new CountDownLatch(1);
    private final AtomicInteger failures = new AtomicInteger();
    private final SharedIndexInformer<?> informer;
    private volatile String lastFailure = "the API server has not answered yet";

    /**
     * Watches the objects whose field has the value, or all if the field is empty.
     *
     * @param namespace empty for all
     * @param onChange must not block
     */
    public record Query<T extends HasMetadata>(
            Class<T> type, String namespace, String field, String value, Runnable onChange) {}

    public <T extends HasMetadata> Watch(Api api, Query<T> query, Function<T, V> convert) {
        var resources = api.client().resources(query.type());
        var scoped =
                query.namespace().isEmpty() ? resources.inAnyNamespace() : resources.inNamespace(query.namespace());
        Informable<T> selected = query.field().isEmpty() ? scoped : scoped.withField(query.field(), query.value());
        SharedIndexInformer<T> typed = Informers.of(selected, () -> Json.copy(Map.of(), query.type()), failure -> {
            lastFailure = explain(failure);
            if (failures.incrementAndGet() == FAILURES_WORTH_A_WARNING) {
                log.warn(
                        "Cannot watch {} {}, will retry: {}", query.type().getSimpleName(), query.value(), lastFailure);
            }
        });
        typed.addEventHandler(new ResourceEventHandler<>() {
            @Override
            public void onAdd(T object) {
                object.getMetadata().setManagedFields(List.of());
                byKey.put(keyOf(object), convert.apply(object));
                query.onChange().run();
            }

            @Override
            public void onUpdate(T before, T after) {
                onAdd(after);
            }

            @Override
            public void onDelete(T object, boolean finalStateUnknown) {
                byKey.remove(keyOf(object));
                query.onChange().run();
            }

            @Override
            public void onList(String resourceVersion, boolean remainedEmpty) {
                failures.set(0);
                listed.countDown();
                query.onChange().run();
            }
        });
        informer = typed;
    }

    public void start() {
        informer.start();
    }

    /** Whether a whole list has been delivered. Until then, a missing object means nothing. */
    public boolean isListed() {
        return listed.getCount() == 0;
    }

    void awaitListed(Duration longest) throws IOException, InterruptedException {
        if (!listed.await(longest.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new IOException(lastFailure);
        }
    }

    public Collection<V> values() {
        return byKey.values();
    }

    @Override
    public void close() {
        informer.close();
    }

    private static String keyOf(HasMetadata object) {
        return object.getMetadata().getNamespace() + "/" + object.getMetadata().getName();
    }

    private static String explain(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof KubernetesClientException refusal && refusal.getStatus() != null) {
                return String.valueOf(refusal.getStatus().getMessage());
            }
        }
        return "the API server cannot be reached";
    }
}
