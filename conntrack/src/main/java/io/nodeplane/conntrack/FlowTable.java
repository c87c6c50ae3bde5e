package io.nodeplane.conntrack;

import java.io.IOException;
import java.util.function.Predicate;

/** The UDP flows of one address family. */
interface FlowTable {
    /** Deletes the flows that match, and returns how many there were. */
    int deleteIf(Predicate<UdpFlow> stale) throws IOException;
}
