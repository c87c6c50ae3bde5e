package io.nodeplane.cri.worker;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.cri.allocation.Allocators;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.container.RuntimeConfigs;
import io.nodeplane.cri.image.ImagePuller;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.probe.HandlerRunner;
import io.nodeplane.cri.probe.PodProbes;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.cri.volume.PodVolumes;
import io.nodeplane.cri.volume.VolumePlugins;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.InstantSource;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Builds each pod's worker from the node's parts, and hands every piece of it only those that it uses. */
public final class PodWorkerFactory {
    private final BiFunction<ManagedPod, Runnable, PodWorker> build;

    public PodWorkerFactory(
            ConfigDataWatches configData,
            ContainerRuntime runtime,
            Supplier<RuntimeHealth> health,
            RuntimeConfigs configs,
            ImagePuller images,
            HandlerRunner handlers,
            VolumePlugins volumes,
            Allocators allocators,
            ResourceList allocatable,
            LogRotation.Guard logGuard,
            Supplier<List<String>> hostIps,
            AgentEvents events,
            PrometheusRegistry registry,
            InstantSource clock) {
        Cgroups cgroups = configs.limits().cgroups();

        PodMetrics metrics = new PodMetrics(registry);

        TerminationMessages terminationMessages = new TerminationMessages(configs.folders(), logGuard);
        ContainerStopper stopper = new ContainerStopper(runtime, handlers, events, hostIps, clock);
        PodResizer resizer = new PodResizer(runtime, configs.limits(), cgroups);
        var sandboxes = new SandboxStarter(runtime, configs, cgroups, stopper, events, metrics, clock);
        var containers = new ContainerStarter(
                runtime,
                configs,
                images,
                handlers,
                stopper,
                resizer,
                allocators,
                allocatable,
                hostIps,
                events,
                metrics,
                clock);
        PodCleaner cleaner = new PodCleaner(runtime, configs.folders(), cgroups, allocators, volumes, events);
        PodActions actions = new PodActions(sandboxes, containers, stopper, resizer, allocators, cleaner);
        build = (managed, onProgress) -> {
            PodObserver observer =
                    new PodObserver(managed, runtime, terminationMessages, hostIps, events, metrics, clock);
            return new PodWorker(
                    managed,
                    actions,
                    observer,
                    (pod, listener) -> new PodVolumes(
                            volumes,
                            configData,
                            pod,
                            events,
                            listener,
                            configs.defaults().volumeStatsPeriod(),
                            clock),
                    listener -> new PodProbes(handlers, events, listener, clock),
                    health,
                    events,
                    configs.defaults().resyncPeriod(),
                    clock,
                    onProgress);
        };
    }

    /** The listener hears when the pod is released and when it is erased, and must not block. */
    PodWorker create(ManagedPod pod, Runnable onProgress) {
        return build.apply(pod, onProgress);
    }
}
