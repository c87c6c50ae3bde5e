package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.Cidr;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Holds events on their way from a source's threads to the sync thread. */
public final class EventQueue implements Consumer<List<ClusterEvent>> {
    /** The object that an event is about. Only the latest event for each is queued, so memory stays bounded. */
    private record Subject(Class<?> kind, @Nullable ObjectName name) {
        static Subject of(ClusterEvent event) {
            return switch (event) {
                case ClusterEvent.ServiceSet(Service service) -> new Subject(Service.class, service.name());
                case ClusterEvent.ServiceGone(ObjectName name) -> new Subject(Service.class, name);
                case ClusterEvent.SliceSet(Slice slice) -> new Subject(Slice.class, slice.name());
                case ClusterEvent.SliceGone(ObjectName name) -> new Subject(Slice.class, name);
                case ClusterEvent.NodeSet _, ClusterEvent.NodeGone _ -> new Subject(Node.class, null);
                case ClusterEvent.ServiceCidrSet set -> new Subject(Cidr.class, set.name());
                case ClusterEvent.ServiceCidrGone(ObjectName name) -> new Subject(Cidr.class, name);
                case ClusterEvent.Listed _ -> new Subject(ClusterEvent.Listed.class, null);
            };
        }
    }

    private final ProxyHealth health;
    private final SyncMetrics metrics;
    private Map<Subject, ClusterEvent> waiting = new LinkedHashMap<>();
    private boolean listed;

    public EventQueue(ProxyHealth health, SyncMetrics metrics) {
        this.health = health;
        this.metrics = metrics;
    }

    /** Events that arrive together are applied in one sync. */
    @Override
    public synchronized void accept(List<ClusterEvent> events) {
        for (ClusterEvent event : events) {
            metrics.received(event);
            waiting.put(Subject.of(event), event);
            switch (event) {
                case ClusterEvent.Listed() -> listed = true;
                case ClusterEvent.NodeSet(Node node) -> health.setNodeEligible(node.eligible());
                case ClusterEvent.NodeGone() -> health.setNodeEligible(false);
                default -> {}
            }
        }

        if (hasWork()) {
            health.queued();
            notifyAll();
        }
    }

    /** Returns nothing until the first lists are complete, because a sync would treat unlisted objects as deleted. */
    public synchronized List<ClusterEvent> drain() {
        if (!hasWork()) {
            return List.of();
        }
        // A sync that ran while these events arrived has cleared the "change queued" mark, so set it again.
        health.queued();
        metrics.drained();
        List<ClusterEvent> events = List.copyOf(waiting.values());
        waiting = new LinkedHashMap<>();
        return events;
    }

    public synchronized boolean isListed() {
        return listed;
    }

    synchronized boolean hasWork() {
        return listed && !waiting.isEmpty();
    }

    synchronized void awaitWork(Duration longest) throws InterruptedException {
        long deadline = System.nanoTime() + longest.toNanos();
        while (!hasWork() && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }
}
