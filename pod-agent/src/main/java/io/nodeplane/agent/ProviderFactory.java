package io.nodeplane.agent;

import io.nodeplane.agent.node.ClusterAddresses;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.node.VolumesInUse;
import io.nodeplane.provider.PodProvider;
import java.io.IOException;

/** Makes each Node's provider. Only one that is built in has a use for the arguments. */
@FunctionalInterface
public interface ProviderFactory {
    /** The parts of one Node that are there before its provider. */
    record NodeParts(NodeRegistration registration, ClusterAddresses addresses, VolumesInUse volumesInUse) {}

    PodProvider create(AgentParts shared, NodeParts node) throws IOException, InterruptedException;
}
