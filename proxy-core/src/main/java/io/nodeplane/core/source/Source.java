package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Delivers the cluster's objects and then their changes. */
public interface Source {
    /** Delivers until interrupted, riding out outages. The sink may be called from any thread. */
    void run(Consumer<List<ClusterEvent>> sink) throws InterruptedException, IOException;

    /** Whether the source would notice a change right now. */
    boolean isCurrent();

    /** The API server's URL, or the directory. */
    String origin();
}
