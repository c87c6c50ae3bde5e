package io.nodeplane.cri.worker;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.cri.volume.VolumePlugins;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/** Frees a pod's resources on the node. Each step is idempotent, so a crash in between loses nothing. */
record PodCleaner(
        ContainerRuntime runtime,
        PodFolders folders,
        Cgroups cgroups,
        Allocators allocators,
        VolumePlugins volumes,
        AgentEvents events) {
    void prune(NodePod pod, List<ContainerAttempt> attempts, List<Sandbox> sandboxes)
            throws IOException, InterruptedException {
        for (ContainerAttempt attempt : attempts) {
            runtime.remove(attempt.id());
            if (pod.container(attempt.name()).isPresent()) {
                LogRotation.delete(folders.log(pod, attempt.name(), attempt.number()));
                Files.deleteIfExists(folders.logLink(pod, attempt.name(), attempt.id()));
                Files.deleteIfExists(folders.messageFile(pod.uid(), attempt.name(), attempt.number()));
            }
        }
        for (Sandbox sandbox : sandboxes) {
            runtime.stopSandbox(sandbox.id());
            runtime.removeSandbox(sandbox.id());
        }
    }

    /** Frees the resources of a pod that has stopped. Its dead containers and their logs stay. */
    void release(String uid) throws IOException {
        cgroups.remove(uid);
        allocators.release(uid);
        volumes.deleteOwn(uid);
    }

    void unmount(NodePod pod) throws IOException, InterruptedException {
        try {
            volumes.tearDown(pod.uid());
        } catch (IOException e) {
            if (!pod.name().isEmpty()) {
                events.about(pod)
                        .warning(
                                "FailedUnmount",
                                "the pod cannot be deleted until its volumes are torn down: " + Failures.describe(e));
            }
            throw e;
        }
    }

    void erase(NodePod pod, PodState state) throws IOException, InterruptedException {
        prune(pod, state.attempts(), state.sandboxes());
        folders.deleteLogs(pod.uid());
        Directories.delete(folders.of(pod.uid()));
    }
}
