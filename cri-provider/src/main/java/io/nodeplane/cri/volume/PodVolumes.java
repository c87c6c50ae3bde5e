package io.nodeplane.cri.volume;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PendingReason;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One pod's volumes. They have threads of their own, so that an edit shows even while the pod's worker is busy. */
public final class PodVolumes {
    /** What all of one pod's volumes share. */
    record Context(
            VolumePlugins plugins,
            Supplier<NodePod> pod,
            ConfigData configData,
            AgentEvents.About events,
            Runnable listener,
            Duration statsPeriod,
            InstantSource clock) {}

    private final Context context;
    private final ConfigDataWatches.Subscription configData;
    private final Map<String, VolumeReconciler> reconcilers = new ConcurrentSkipListMap<>();
    private final Map<String, Lock> locksByClaim = new HashMap<>();
    private boolean running;

    /** The listener hears when {@link #areReady} or {@link #obstacle} may have changed, and must not block. */
    public PodVolumes(
            VolumePlugins plugins,
            ConfigDataWatches watches,
            Supplier<NodePod> pod,
            AgentEvents events,
            Runnable listener,
            Duration statsPeriod,
            InstantSource clock) {
        this.configData = watches.subscribe(
                pod.get().namespace(), () -> reconcilers.values().forEach(VolumeReconciler::wake));
        this.context = new Context(plugins, pod, configData, events.about(pod.get()), listener, statsPeriod, clock);
    }

    public synchronized void start() {
        running = true;
        refresh();
    }

    /** Call when the pod has changed, or something that its volumes may be waiting for. */
    public synchronized void refresh() {
        if (running) {
            reconcilers.values().forEach(VolumeReconciler::wake);
            context.pod()
                    .get()
                    .mountedVolumes()
                    .filter(volume -> !reconcilers.containsKey(volume.getName()))
                    .forEach(this::add);
        }
    }

    /** A volume that only an ephemeral container mounts, and that can never be prepared, holds up no other container. */
    public boolean areReady() {
        NodePod current = context.pod().get();
        return current.mountedVolumes().allMatch(volume -> {
            VolumeReconciler reconciler = reconcilers.get(volume.getName());
            return reconciler != null
                    && (reconciler.mounted().isPresent()
                            || (reconciler.obstacle().isPresent() && !current.needs(volume)));
        });
    }

    /** Why the volumes will never be ready, if so. */
    public Optional<PendingReason> obstacle() {
        return areReady() ? Optional.empty() : obstacles().findFirst();
    }

    /** A bug met in preparing a volume, even one that is already in use and can no longer be updated. */
    public Optional<PendingReason> bug() {
        return obstacles().filter(PendingReason::isBug).findFirst();
    }

    public Map<String, MountedVolume> mounted() {
        Map<String, MountedVolume> mounted = new HashMap<>();
        reconcilers.forEach((name, reconciler) -> reconciler.mounted().ifPresent(volume -> mounted.put(name, volume)));
        return mounted;
    }

    /** Those that are not on the node's own disk. They are measured in the background. */
    public List<MeasuredVolume> measured() {
        return reconcilers.values().stream()
                .flatMap(reconciler -> reconciler.measured().stream())
                .toList();
    }

    /** The pod's ConfigMaps and Secrets. Variables and pull secrets use this too, and so share the watches. */
    public ConfigData configData() {
        return configData;
    }

    /** Nothing is written to the agent's own volumes after this returns. It need not have been started. */
    public void closeOwn() throws InterruptedException {
        synchronized (this) {
            running = false;
        }
        for (VolumeReconciler reconciler : reconcilers.values()) {
            if (!reconciler.isStorage()) {
                reconciler.close();
            }
        }
        configData.close();
    }

    /** Nothing is mounted after this returns, for which it waits until a driver has answered. */
    public void closeStorage() throws InterruptedException {
        for (VolumeReconciler reconciler : reconcilers.values()) {
            reconciler.close();
        }
    }

    private void add(Volume volume) {
        Optional<String> claim = Claim.nameBehind(context.pod().get(), volume);
        Lock lock = claim.isEmpty()
                ? new ReentrantLock()
                : locksByClaim.computeIfAbsent(claim.get(), _ -> new ReentrantLock());
        VolumeReconciler reconciler = new VolumeReconciler(context, volume, lock);
        reconcilers.put(volume.getName(), reconciler);
        reconciler.start();
    }

    private Stream<PendingReason> obstacles() {
        return reconcilers.values().stream().flatMap(reconciler -> reconciler.obstacle().stream());
    }
}
