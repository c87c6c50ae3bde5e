package io.nodeplane.agent.source;

import io.nodeplane.agent.spec.NodePod;
import java.util.List;
import java.util.Optional;

/** Keeps a list of pods current, and says when it changes. */
public interface PodSource {
    /**
     * What a source wants now.
     *
     * @param whole false if a manifest has never been readable, so that its pod may be running and not be listed
     */
    record Listing(List<NodePod> pods, boolean whole) {}

    /** Empty until the source has been read. */
    Optional<Listing> listing();
}
