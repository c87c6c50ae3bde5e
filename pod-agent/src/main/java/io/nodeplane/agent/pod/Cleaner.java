package io.nodeplane.agent.pod;

import io.nodeplane.agent.cri.PodState;
import io.nodeplane.agent.cri.Run;
import io.nodeplane.agent.cri.Sandbox;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/** Takes back what one pod was given. Each part can be done again, so a crash in between loses nothing. */
record Cleaner(Facilities node) {
    void prune(NodePod pod, List<Run> runs, List<Sandbox> sandboxes) throws IOException, InterruptedException {
        for (Run run : runs) {
            node.runtime().remove(run.id());
            if (pod.member(run.name()).isPresent()) {
                LogRotation.delete(node.folders().log(pod, run.name(), run.attempt()));
                Files.deleteIfExists(node.folders().logLink(pod, run.name(), run.id()));
                Files.deleteIfExists(node.folders().messageFile(pod.uid(), run.name(), run.attempt()));
            }
        }
        for (Sandbox sandbox : sandboxes) {
            node.runtime().stopSandbox(sandbox.id());
            node.runtime().removeSandbox(sandbox.id());
        }
    }

    /** For a pod that has stopped. Its dead containers and their logs stay. */
    void release(String uid) throws IOException {
        node.cgroups().remove(uid);
        Trees.delete(node.folders().subPaths(uid));
        Trees.delete(node.folders().volumes(uid));
    }

    void erase(NodePod pod, PodState state) throws IOException, InterruptedException {
        prune(pod, state.runs(), state.sandboxes());
        node.folders().deleteLogs(pod.uid());
        Trees.delete(node.folders().of(pod.uid()));
    }
}
