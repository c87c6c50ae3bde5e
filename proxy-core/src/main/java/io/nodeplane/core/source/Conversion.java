package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import java.util.List;

/**
 * An API object as the engine takes it.
 *
 * @param problems one line for each field that was left out
 */
public record Conversion(List<ClusterEvent> events, List<String> problems) {}
