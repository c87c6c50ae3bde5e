package io.nodeplane.cri.worker;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.container.RuntimeConfigs;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.runtime.ContainerRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.time.InstantSource;

/** Makes a pod's cgroup and its sandbox. */
record SandboxStarter(
        ContainerRuntime runtime,
        RuntimeConfigs configs,
        Cgroups cgroups,
        ContainerStopper stopper,

        AgentEvents recorder,
        PodMetrics metrics,
        InstantSource clock) {
    void start(PodView view, int attempt) throws IOException, InterruptedException {
        NodePod pod = view.pod();
        if (attempt > 0) {
            recorder.about(pod).normal("SandboxChanged", "Pod sandbox changed, it will be killed and re-created.");
            stopper.stopAll(view, clock.instant().plus(pod.grace()));
        }
        metrics.startedPods.inc();
        try {
            cgroups.ensure(pod);
        } catch (IOException e) {
            metrics.failedPods.inc();
            recorder.about(pod)
                    .warning("FailedCreatePodContainer", "unable to make the pod's cgroup: " + Failures.describe(e));
            throw e;
        }
        try {
            Files.createDirectories(configs.folders().logs(pod));
            runtime.runSandbox(configs.sandbox(pod, attempt), configs.handlers().nameFor(pod));
        } catch (IOException e) {
            metrics.failedPods.inc();
            recorder.about(pod)
                    .warning("FailedCreatePodSandBox", "Failed to create pod sandbox: " + Failures.describe(e));
            throw e;
        }
    }
}
