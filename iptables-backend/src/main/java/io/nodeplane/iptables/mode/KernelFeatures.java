package io.nodeplane.iptables.mode;

import java.io.IOException;

/** What iptables mode needs of the kernel besides its tables. */
public interface KernelFeatures {
    /** Whether conntrack accepts out-of-window TCP packets. */
    boolean isLiberal() throws IOException;

    /** Creates the packet counters, and says whether the kernel has them. */
    boolean createCounters();

    /** Lets packets to and from loopback addresses be routed, which node ports on localhost need. */
    void routeLoopback();
}
