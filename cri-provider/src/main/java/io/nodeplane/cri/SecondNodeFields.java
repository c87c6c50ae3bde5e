package io.nodeplane.cri;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * What a pod cannot have on a machine's second Node. The scheduler takes the two Nodes for two machines, and would promise
 * the host's ports and paths twice. The agent also sees only its own container's files, and has no mount helpers.
 */
final class SecondNodeFields {
    private SecondNodeFields() {}

    static List<String> in(NodePod pod) {
        List<String> found = new ArrayList<>();
        if (pod.usesHostNetwork()) {
            found.add("spec.hostNetwork");
        } else if (pod.ports().anyMatch(port -> requireNonNullElse(port.getHostPort(), 0) > 0)) {
            found.add("hostPort");
        }
        pod.mountedVolumes()
                .forEach(volume -> Json.fieldsOf(volume).stream()
                        .filter(Set.of("hostPath", "persistentVolumeClaim", "ephemeral", "csi", "nfs")::contains)
                        .forEach(type -> found.add("spec.volumes{" + volume.getName() + "}." + type)));
        return found.stream()
                .map(field -> field + " on a machine's second Node")
                .toList();
    }
}
