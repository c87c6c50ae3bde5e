package io.nodeplane.it.node;

import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Machine;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Everything that pods leave on a node. */
final class Remains {
    private Remains() {}

    /** Each with its kind in front. A node that has never had a pod has none. */
    static List<String> on(LabNode node) {
        Machine machine = node.machine();
        Map<String, Stream<String>> kinds = Map.of(
                "container", node.containerd().containers().stream(),
                "address", node.containerd().podAddresses().stream(),
                "mount",
                        machine.mountPoints().stream()
                                .filter(point -> point.matches("/var/lib/kubelet/pods/.*|/run/netns/cni-.*")),
                "cgroup",
                        new Cgroups(machine)
                                .all().stream().filter(folder -> folder.matches(".*/kubepods.*[/-]pod[^/]*")),
                "folder", machine.list("/var/lib/kubelet/pods").stream(),
                "logs", machine.list("/var/log/pods").stream(),
                "log link", machine.list("/var/log/containers").stream());
        return kinds.entrySet().stream()
                .flatMap(kind -> kind.getValue().map(name -> kind.getKey() + " " + name))
                .sorted()
                .toList();
    }
}
