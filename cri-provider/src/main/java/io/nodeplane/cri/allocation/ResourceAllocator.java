package io.nodeplane.cri.allocation;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Gives out one kind of thing that two containers cannot share. It remembers who has what across restarts. */
public interface ResourceAllocator {
    /** Whether the container asks for something of this allocator's that it has not been given. It must be quick. */
    boolean owes(NodePod pod, PodContainer container);

    /** For each resource whose place matters, the NUMA nodes that could supply these containers together. */
    List<List<TopologyHint>> hints(NodePod pod, List<PodContainer> containers) throws IOException;

    /**
     * Sets the container's share aside, on these NUMA nodes as far as it can. No two calls overlap.
     *
     * @throws AdmissionFailure if there is too little. After any other failure the pod waits, and is tried again
     */
    void reserve(NodePod pod, PodContainer container, Optional<CpuSet> nodes) throws IOException, InterruptedException;

    /** The part that may be slow, and so runs beside other pods' allocation. */
    default void complete(NodePod pod, PodContainer container) throws IOException, InterruptedException {}

    /** Called before each start of any container. */
    void configure(NodePod pod, PodContainer container, Cri.ContainerConfig.Builder config)
            throws IOException, InterruptedException;

    /** The UIDs of the pods that hold anything. */
    Set<String> holders();

    /** The pod has stopped for good. */
    void release(String podUid) throws IOException;

    /** Adds what the container holds. */
    void describe(String podUid, String container, Plugins.ContainerResources.Builder out);

    /** Adds all that could be given out, free or not. */
    void describeAllocatable(Plugins.AllocatableResources.Builder out);

    static Plugins.Topology topologyOf(CpuSet nodes) {
        return Plugins.Topology.newBuilder()
                .addAllNodes(nodes.stream()
                        .mapToObj(id ->
                                Plugins.Topology.Node.newBuilder().setId(id).build())
                        .toList())
                .build();
    }
}
