package io.nodeplane.core.cluster;

import io.nodeplane.core.net.IpAddress;
import java.util.List;

/**
 * One address of a slice.
 *
 * @param nodeName empty if the slice does not say where the endpoint runs
 */
public record Endpoint(
        IpAddress address, Condition condition, String nodeName, List<String> forZones, List<String> forNodes) {

    /** The API's ready, serving and terminating conditions as one value, from most to least useful. */
    public enum Condition {
        READY,
        /** Terminating but still serving: used when nothing is ready. */
        DRAINING,
        /** Serving, yet neither ready nor terminating: it keeps its flows and gets no new ones. */
        WITHDRAWN,
        DEAD;

        public static Condition of(boolean ready, boolean serving, boolean terminating) {
            if (ready) {
                return READY;
            }
            if (!serving) {
                return DEAD;
            }
            return terminating ? DRAINING : WITHDRAWN;
        }
    }
}
