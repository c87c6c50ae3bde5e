package io.nodeplane.agent.pod;

import io.nodeplane.agent.volume.VolumeMaker;
import io.nodeplane.agent.image.ImagePuller;
import io.nodeplane.agent.cri.ContainerRuntime;
import io.nodeplane.agent.log.LogRotation;
import java.util.function.BiFunction;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.nodeplane.agent.cri.RuntimeHealth;
import java.util.Optional;
import io.nodeplane.agent.api.PayloadWatches;
import java.time.InstantSource;
import io.nodeplane.agent.probe.PodProbes;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.agent.volume.PodVolumes;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.container.RuntimeConfigs;
import java.util.function.Supplier;
import io.nodeplane.agent.probe.Checks;
import java.util.List;

/** Builds each pod's worker from the node's parts, and hands every piece of it only those that it uses. */
public final class PodWorkerFactory {
    private final BiFunction<Order, Runnable, PodWorker> build;

    public PodWorkerFactory(
            Optional<ApiClient> api,
            ContainerRuntime runtime,
            Supplier<RuntimeHealth> health,
            RuntimeConfigs configs,
            ImagePuller images,
            Checks checks,
            VolumeMaker volumes,
            LogRotation.Guard logGuard,
            Supplier<List<String>> hostIps,
            Events events,
            PrometheusRegistry registry,
            InstantSource clock) {
        Cgroups cgroups = configs.limits().cgroups();
        PodMetrics metrics = new PodMetrics(registry);
        PayloadWatches payloads = new PayloadWatches(api);
        LastWords terminationMessages = new LastWords(configs.folders(), logGuard);
        Stopper stopper = new Stopper(runtime, checks, events, hostIps, clock);
        Resizer resizer = new Resizer(runtime, configs.limits(), cgroups);
        PodActions actions = new PodActions(
                new SandboxStarter(runtime, configs, cgroups, stopper, api, events, metrics, clock),
                new ContainerStarter(runtime, configs, images, checks, stopper, resizer, volumes.allocatable(), hostIps, events, metrics, clock),
                stopper,
                resizer,
                new Cleaner(runtime, configs.folders(), cgroups));
        build = (order, onProgress) -> new PodWorker(
                order,
                actions,
                new PodObserver(order.pod(), runtime, terminationMessages, new StatusPublisher(api, order.pod(), clock), hostIps, events, metrics, clock),
                (pod, listener) -> new PodVolumes(volumes, payloads, pod, events, listener, clock),
                listener -> new PodProbes(checks, events, listener, clock),
                health,
                events,
                configs.defaults().resyncPeriod(),
                clock,
                onProgress);
    }

    /** The listener hears when the pod is released and when it is erased, and must not block. */
    PodWorker create(Order order, Runnable onProgress) {
        return build.apply(order, onProgress);
    }
}
