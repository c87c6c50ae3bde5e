package io.nodeplane.agent.pod;

import io.nodeplane.agent.allocation.Allocators;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.cri.Labels;
import io.nodeplane.agent.cri.RuntimeSnapshot;
import io.nodeplane.agent.cri.RuntimeWatch;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds what pods have left in the runtime, on disk, among the cgroups and with the allocators. */
public record OrphanFinder(RuntimeWatch runtime, PodFolders folders, Cgroups cgroups, Allocators allocators) {
    /** An orphaned pod. Its origin is known only if it has a sandbox. */
    record Found(NodePod pod, boolean fromFile) {}

    /** The namespace and name of the pod whose sandbox has this UID. */
    Optional<String> holderOf(String uid) {
        return runtime.snapshot().sandboxes().stream()
                .map(Cri.Sandboxes.Item::getMetadata)
                .filter(pod -> pod.getUid().equals(uid))
                .map(pod -> pod.getNamespace() + "/" + pod.getName())
                .findFirst();
    }

    /**
     * The pods that this static pod's manifest made before an edit, or under a kubelet. They must stop before it
     * starts.
     */
    List<NodePod> earlierVersionsOf(NodePod pod) {
        return runtime.snapshot().sandboxes().stream()
                .filter(sandbox -> isFrom(pod.origin(), sandbox))
                .map(Cri.Sandboxes.Item::getMetadata)
                .filter(old -> old.getNamespace().equals(pod.namespace())
                        && old.getName().equals(pod.name()))
                .filter(old -> !old.getUid().equals(pod.uid()) && PodFolders.isUid(old.getUid()))
                .map(old -> NodePod.orphan(old.getUid(), old.getNamespace(), old.getName()))
                .toList();
    }

    Collection<Found> findAll() throws IOException, InterruptedException {
        Map<String, Found> byUid = new HashMap<>();
        RuntimeSnapshot snapshot = runtime.freshSnapshot();
        Set<String> uids = new HashSet<>(folders.uids());
        uids.addAll(cgroups.podUids());
        uids.addAll(allocators.holders());
        snapshot.containers().forEach(container -> uids.add(container.getLabelsOrDefault(Labels.POD_UID, "")));
        uids.forEach(uid -> byUid.put(uid, new Found(NodePod.orphan(uid, "", ""), false)));
        for (Cri.Sandboxes.Item sandbox : snapshot.sandboxes()) {
            Cri.SandboxMetadata pod = sandbox.getMetadata();
            NodePod orphan = NodePod.orphan(pod.getUid(), pod.getNamespace(), pod.getName());
            byUid.put(pod.getUid(), new Found(orphan, isFrom(Origin.FILE, sandbox)));
        }
        byUid.keySet().removeIf(uid -> !PodFolders.isUid(uid));
        return byUid.values();
    }

    private static boolean isFrom(Origin origin, Cri.Sandboxes.Item sandbox) {
        return sandbox.getAnnotationsOrDefault(Origin.ANNOTATION, "").equals(origin.toString());
    }
}
