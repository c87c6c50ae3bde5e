package io.nodeplane.agent.pod;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;

/**
 * Looks for what is left of pods that have no worker.
 *
 * <p>It waits until every source has been read. Otherwise a start while the API server is down would wipe the node.
 */
final class OrphanCollector {

    private static final Duration PERIOD = Duration.ofMinutes(1);

    private final OrphanFinder remains;
    private final Supplier<Set<String>> attended;
    private final Runnable onSweep;
    private final Loop loop = new Loop("look for the remains of pods", this::sweep);
    private final Queue<OrphanFinder.Found> orphans = new ConcurrentLinkedQueue<>();

    private volatile boolean allRead;
    private boolean allWhole;

    /** The supplier gives the UIDs of the pods that have a worker. The listener must not block. */
    OrphanCollector(OrphanFinder remains, Supplier<Set<String>> attended, Runnable onSweep) {
        this.remains = remains;
        this.attended = attended;
        this.onSweep = onSweep;
    }

    void start() {
        loop.start();
    }

    void wake() {
        loop.wake();
    }

    /** Records whether every source has been read, and whether all their listings are complete. */
    void sourcesAre(boolean read, boolean whole) {
        if (read != allRead || whole != allWhole) {
            allRead = read;
            allWhole = whole;
            loop.wake();
        }
    }

    /** The orphans found since the last call. A source may have listed one of them meanwhile. */
    List<NodePod> takeOrphans() {
        List<NodePod> taken = new ArrayList<>();
        for (OrphanFinder.Found orphan = orphans.poll(); orphan != null; orphan = orphans.poll()) {
            // An orphan that came from a file may belong to a manifest that is broken now.
            if (allWhole || !orphan.fromFile()) {
                taken.add(orphan.pod());
            }
        }
        return taken;
    }

    private Duration sweep() throws IOException, InterruptedException {
        if (allRead && remains.runtime().health().problem().isEmpty()) {
            Set<String> known = attended.get();
            remains.findAll().stream()
                    .filter(found -> !known.contains(found.pod().uid()))
                    .forEach(orphans::add);
            remains.folders().deleteDanglingLinks();
            onSweep.run();
        }
        return PERIOD;
    }
}
