package io.nodeplane.agent.pod;

import io.nodeplane.agent.allocation.Allocators;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.container.RuntimeConfigs;
import io.nodeplane.agent.cri.ContainerRuntime;
import io.nodeplane.agent.cri.RuntimeHealth;
import io.nodeplane.agent.image.ImagePuller;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.probe.HandlerRunner;
import io.nodeplane.agent.probe.PodProbes;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.volume.PodVolumes;
import io.nodeplane.agent.volume.VolumePlugins;
import io.nodeplane.kube.client.ApiClient;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Builds each pod's worker from the node's parts, and hands every piece of it only those that it uses. */
public final class PodWorkerFactory {
    private final BiFunction<DesiredPod, Runnable, PodWorker> build;

    public PodWorkerFactory(
            Optional<ApiClient> api,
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
        ConfigDataWatches configData = new ConfigDataWatches(api);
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
        build = (desired, onProgress) -> {
            StatusPublisher publisher = new StatusPublisher(api, desired.pod(), clock);
            PodObserver observer = new PodObserver(
                    desired.pod(), runtime, terminationMessages, publisher, hostIps, events, metrics, clock);
            return new PodWorker(
                    desired,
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
    PodWorker create(DesiredPod desired, Runnable onProgress) {
        return build.apply(desired, onProgress);
    }
}
