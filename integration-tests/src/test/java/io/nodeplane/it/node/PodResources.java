package io.nodeplane.it.node;

import com.google.protobuf.MessageLite;
import io.nodeplane.cri.proto.Plugins;
import io.nodeplane.lab.node.Machine;
import io.nodeplane.lab.node.PluginSocket;
import java.util.List;

/** A client of the pod-resources API, as a GPU exporter is. */
record PodResources(Machine machine) {
    Plugins.ContainerResources of(LabPod pod) {
        return call("List", Plugins.Pods.getDefaultInstance()).getPodsList().stream()
                .filter(each -> each.getName().equals(pod.name())
                        && each.getNamespace().equals(pod.kubectl().namespace()))
                .findFirst()
                .orElseThrow(() -> new AssertionError(pod.name() + " is not listed"))
                .getContainers(0);
    }

    Plugins.AllocatableResources allocatable() {
        return call("GetAllocatableResources", Plugins.AllocatableResources.getDefaultInstance());
    }

    static List<String> idsOf(String resource, List<Plugins.ContainerDevices> devices) {
        return devices.stream()
                .filter(each -> each.getResource().equals(resource))
                .flatMap(each -> each.getIdsList().stream())
                .sorted()
                .toList();
    }

    private <A extends MessageLite> A call(String method, A prototype) {
        return PluginSocket.call(
                machine,
                "/var/lib/kubelet/pod-resources/kubelet.sock",
                "v1.PodResourcesLister/" + method,
                Plugins.Empty.getDefaultInstance(),
                prototype);
    }
}
