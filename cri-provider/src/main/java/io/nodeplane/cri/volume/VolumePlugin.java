package io.nodeplane.cri.volume;

import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** Provides one kind of volume. Whatever it does is idempotent, so a restarted agent simply does it again. */
public interface VolumePlugin {
    /** Sets up one pod's volume, and keeps it current. Only that volume's own threads call it. */
    @FunctionalInterface
    interface Mounter {
        MountedVolume setUp() throws IOException, InterruptedException;

        /** Called after the set-up, and whenever the pod has changed. Returns the longest time until the next call. */
        default Duration resync(NodePod pod) throws IOException, InterruptedException {
            return Loop.WHEN_WOKEN;
        }

        /** Empty if the volume cannot say how full it is. */
        default Optional<VolumeUsage> measure() throws IOException, InterruptedException {
            return Optional.empty();
        }
    }

    Mounter mounterFor(VolumeSpec spec) throws IOException, InterruptedException;

    /**
     * Undoes what the pod's folder holds of this plugin's, whoever set it up. It may not need the API. Afterwards all that
     * is left in that folder is deleted, so it must throw while anything there leads to lasting data.
     */
    default void tearDown(String podUid) throws IOException, InterruptedException {}
}
