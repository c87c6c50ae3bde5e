package io.nodeplane.core.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** A mode that nodeplane can run. Creating one touches no kernel. */
public interface ProxyMode extends RemovableMode {
    /** Finds the tools and families that this host offers the mode, and changes nothing. Throws if there are none. */
    Proxier onThisHost() throws IOException;

    /** What a start would write into an empty kernel. {@code own} holds the node's addresses. */
    List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException;
}
