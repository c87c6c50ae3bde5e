package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.runtime.RuntimeSnapshot;
import io.nodeplane.cri.runtime.RuntimeWatch;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the pods that have left anything in the runtime, on disk, among the cgroups or with the allocators. */
public record PodFinder(RuntimeWatch runtime, PodFolders folders, Cgroups cgroups, Allocators allocators) {
    /** Only a pod with a sandbox has more than a UID. */
    public List<ObjectMeta> findAll() throws IOException, InterruptedException {
        RuntimeSnapshot snapshot = runtime.freshSnapshot();
        Set<String> uids = new HashSet<>(folders.uids());
        uids.addAll(cgroups.podUids());
        uids.addAll(allocators.holders());
        snapshot.containers().forEach(container -> uids.add(container.getLabelsOrDefault(Labels.POD_UID, "")));
        Map<String, ObjectMeta> byUid = new HashMap<>();
        uids.forEach(uid -> byUid.put(uid, NodePod.orphan(uid, "", "").metadata()));
        for (Cri.Sandboxes.Item sandbox : snapshot.sandboxes()) {
            Cri.SandboxMetadata pod = sandbox.getMetadata();
            ObjectMeta metadata = NodePod.orphan(pod.getUid(), pod.getNamespace(), pod.getName())
                    .metadata();
            metadata.getAnnotations().put(Origin.ANNOTATION, sandbox.getAnnotationsOrDefault(Origin.ANNOTATION, ""));
            byUid.put(pod.getUid(), metadata);
        }
        return byUid.values().stream()
                .filter(pod -> PodFolders.isUid(pod.getUid()))
                .toList();
    }
}
