package io.nodeplane.agent.pod;

import io.nodeplane.agent.cri.ContainerRuntime;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.cri.Sandbox;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/** Takes back what a pod was given. Each part can be done again, so a crash in between loses nothing. */
record Cleaner(ContainerRuntime runtime, PodFolders folders, Cgroups cgroups) {
    void prune(NodePod pod, List<Run> runs, List<Sandbox> sandboxes) throws IOException, InterruptedException {
        for (Run run : runs) {
            runtime.remove(run.id());
            if (pod.member(run.name()).isPresent()) {
                LogRotation.delete(folders.log(pod, run.name(), run.attempt()));
                Files.deleteIfExists(folders.logLink(pod, run.name(), run.id()));
                Files.deleteIfExists(folders.messageFile(pod.uid(), run.name(), run.attempt()));
            }
        }
        for (Sandbox sandbox : sandboxes) {
            runtime.stopSandbox(sandbox.id());
            runtime.removeSandbox(sandbox.id());
        }
    }

    /** For a pod that has stopped. Its dead containers and their logs stay. */
    void release(String uid) throws IOException {
        cgroups.remove(uid);
        Trees.delete(folders.subPaths(uid));
        Trees.delete(folders.volumes(uid));
    }

    void erase(NodePod pod, PodState state) throws IOException, InterruptedException {
        prune(pod, state.runs(), state.sandboxes());
        folders.deleteLogs(pod.uid());
        Trees.delete(folders.of(pod.uid()));
    }
}
