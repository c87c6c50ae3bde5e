package io.nodeplane.cri.device;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.cri.proto.Plugins;

/** The NUMA nodes are empty if its plugin names none. */
record Device(String id, boolean healthy, CpuSet nodes) {
    static Device of(Plugins.Device listed) {
        return new Device(
                listed.getId(),
                listed.getHealth().equals("Healthy"),
                CpuSet.of(listed.getTopology().getNodesList().stream().mapToInt(node -> (int) node.getId())));
    }

    boolean isOn(CpuSet wanted) {
        return !nodes.intersection(wanted).isEmpty();
    }
}
