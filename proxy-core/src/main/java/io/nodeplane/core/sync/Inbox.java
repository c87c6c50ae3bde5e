package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.health.ProxyHealth;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Holds events on their way from a source's threads to the sync thread. */
public final class Inbox implements Consumer<List<ClusterEvent>> {
    private final ProxyHealth health;
    private final SyncMetrics metrics;
    private List<ClusterEvent> waiting = new ArrayList<>();
    private boolean listed;

    public Inbox(ProxyHealth health, SyncMetrics metrics) {
        this.health = health;
        this.metrics = metrics;
    }

    /** Events that arrive together are applied in one sync. */
    @Override
    public synchronized void accept(List<ClusterEvent> events) {
        for (ClusterEvent event : events) {
            metrics.received(event);
            switch (event) {
                case ClusterEvent.Listed() -> listed = true;
                case ClusterEvent.NodeSet(Node node) -> health.setNodeEligible(node.eligible());
                case ClusterEvent.NodeGone() -> health.setNodeEligible(false);
                default -> {}
            }
        }
        waiting.addAll(events);
        if (hasWork()) {
            health.queued();
            notifyAll();
        }
    }

    /** Hands out nothing before the first lists are complete, because a sync would take the rest for deleted. */
    public synchronized List<ClusterEvent> drain() {
        if (!hasWork()) {
            return List.of();
        }
        // The sync that ran while these arrived has cleared the mark that they set.
        health.queued();
        metrics.drained();
        List<ClusterEvent> events = waiting;
        waiting = new ArrayList<>();
        return events;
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
