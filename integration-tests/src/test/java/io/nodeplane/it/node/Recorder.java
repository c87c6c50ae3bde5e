package io.nodeplane.it.node;

import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** Watches every pod and Event, so that a test needs no polling and misses no passing state. */
final class Recorder implements AutoCloseable {
    private final Map<String, List<Pod>> versions = new ConcurrentHashMap<>();
    private final SharedIndexInformer<Pod> pods;
    private final SharedIndexInformer<Event> events;

    Recorder(KubernetesClient api) {
        pods = api.pods().inAnyNamespace().runnableInformer(0).addEventHandler(new ResourceEventHandler<>() {
            @Override
            public void onAdd(Pod pod) {
                remember(pod);
            }

            @Override
            public void onUpdate(Pod before, Pod pod) {
                remember(pod);
            }

            @Override
            public void onDelete(Pod pod, boolean finalStateUnknown) {
                remember(pod);
            }
        });
        events = api.v1().events().inAnyNamespace().runnableInformer(0);
        pods.exceptionHandler((_, _) -> true).run();
        events.exceptionHandler((_, _) -> true).run();
    }

    /** Oldest first. */
    List<Pod> versionsOf(String namespace, String name) {
        return List.copyOf(versions.getOrDefault(namespace + "/" + name, List.of()));
    }

    /** Those that exist now. */
    List<Pod> podsIn(String namespace) {
        return pods.getIndexer().byIndex("namespace", namespace);
    }

    List<Event> eventsIn(String namespace) {
        return events.getIndexer().byIndex("namespace", namespace).stream()
                .sorted(Comparator.comparingLong(
                        event -> Long.parseLong(event.getMetadata().getResourceVersion())))
                .toList();
    }

    @Override
    public void close() {
        pods.close();
        events.close();
    }

    private void remember(Pod pod) {
        String key = pod.getMetadata().getNamespace() + "/" + pod.getMetadata().getName();
        versions.computeIfAbsent(key, _ -> new CopyOnWriteArrayList<>()).add(pod);
    }
}
