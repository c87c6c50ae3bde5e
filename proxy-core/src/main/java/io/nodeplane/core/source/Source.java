package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Delivers the cluster's objects and then their changes. */
public interface Source {
    /** Delivers until interrupted, riding out outages. The sink may be called from any thread. */
    void run(Consumer<List<ClusterEvent>> sink) throws InterruptedException, IOException;

    /** Whether the source would notice a change right now. */
    boolean isCurrent();

    /** The API server's URL, or the directory. */
    String origin();

    /** Asks afresh. Empty if the source knows no more than it has delivered, or cannot be asked just now. */
    default Optional<ServiceDetails> describe(ObjectName service) throws InterruptedException {
        return Optional.empty();
    }
}
