package io.nodeplane.agent.volume;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.plan.PendingReason;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;

/** One pod's volumes. They have a thread of their own, so that an edit shows even while the pod's worker is busy. */
public final class PodVolumes {
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(200), Duration.ofSeconds(30));

    /** The API server authorizes a new pod's token a moment late, so this many failures cause no Event. */
    private static final int QUIET_FAILURES = 2;

    private final VolumeMaker maker;
    private final Supplier<NodePod> pod;
    private final AgentEvents.About events;
    private final Runnable listener;
    private final ConfigDataWatches.Subscription configData;
    private final TokenCache tokens;
    private final Loop loop;
    private final Map<String, MountedVolume> mounted = new ConcurrentHashMap<>();
    private final Map<String, PendingReason> obstacles = new ConcurrentSkipListMap<>();
    private int failures;

    /** The listener hears when {@link #areReady} or {@link #obstacle} changes, and must not block. */
    public PodVolumes(
            VolumeMaker maker,
            ConfigDataWatches watches,
            Supplier<NodePod> pod,
            AgentEvents events,
            Runnable listener,
            InstantSource clock) {
        this.maker = maker;
        this.pod = pod;
        this.events = events.about(pod.get());
        this.listener = listener;
        this.tokens = new TokenCache(maker.api(), clock);
        this.loop = new Loop("prepare the volumes of pod " + pod.get(), this::prepareAll);
        this.configData = watches.subscribe(pod.get().namespace(), loop::wake);
    }

    public void start() {
        loop.start();
    }

    /** Call when the pod has changed. */
    public void refresh() {
        loop.wake();
    }

    /**
     * A volume that only an ephemeral container mounts, and that can never be prepared, holds up no other container.
     */
    public boolean areReady() {
        NodePod current = pod.get();
        return current.mountedVolumes()
                .allMatch(volume -> mounted.containsKey(volume.getName())
                        || (obstacles.containsKey(volume.getName()) && !current.needs(volume)));
    }

    /** Why the volumes will never be ready, if so. */
    public Optional<PendingReason> obstacle() {
        return areReady() ? Optional.empty() : obstacles.values().stream().findFirst();
    }

    /** A bug met in preparing a volume, even one that is already in use and can no longer be updated. */
    public Optional<PendingReason> bug() {
        return obstacles.values().stream().filter(PendingReason::isBug).findFirst();
    }

    public Map<String, MountedVolume> mounted() {
        return mounted;
    }

    /** The pod's ConfigMaps and Secrets. Variables and pull secrets use this too, and so share the watches. */
    public ConfigData configData() {
        return configData;
    }

    /** Nothing is written after this returns. It need not have been started. */
    public void close() throws InterruptedException {
        loop.abort();
        configData.close();
    }

    private Duration prepareAll() throws IOException, InterruptedException {
        NodePod current = pod.get();
        Directories.make(maker.folders().of(current.uid()), 0750);
        boolean wereReady = areReady();
        Map<String, PendingReason> before = Map.copyOf(obstacles);
        boolean failed = false;
        for (Volume volume : current.mountedVolumes().toList()) {
            failed |= !tryToPrepare(current, volume);
        }
        if ((!wereReady && areReady()) || !before.equals(obstacles)) {
            listener.run();
        }
        failures = failed ? failures + 1 : 0;
        return failed ? RETRIES.after(failures) : tokens.untilRenewal();
    }

    private boolean tryToPrepare(NodePod current, Volume volume) throws InterruptedException {
        String name = volume.getName();
        try {
            prepare(current, volume);
            obstacles.remove(name);
            return true;
        } catch (AdmissionFailure refusal) {
            obstacles.put(name, PendingReason.of(refusal));
        } catch (RuntimeException e) {
            obstacles.put(name, PendingReason.ofBug("volume " + name + ": " + Failures.describe(e)));
        } catch (IOException e) {
            obstacles.remove(name);
            if (failures >= QUIET_FAILURES) {
                events.warning(
                        "FailedMount",
                        "MountVolume.SetUp failed for volume \"" + name + "\" : " + Failures.describe(e));
            }
        }
        return false;
    }

    private void prepare(NodePod current, Volume volume) throws IOException, InterruptedException {
        List<String> unsupported = mounted.containsKey(volume.getName()) ? List.of() : UnsupportedFields.in(volume);
        if (!unsupported.isEmpty()) {
            throw AdmissionFailure.unsupported(unsupported);
        }
        Optional<Projection> projection = Projection.of(volume);
        if (projection.isEmpty()) {
            if (!mounted.containsKey(volume.getName())) {
                mounted.put(volume.getName(), maker.prepare(current, volume));
            }
            return;
        }
        AtomicFolder files = maker.folderFor(current, volume, projection.get());
        try {
            DownwardApi self = new DownwardApi(current, List.of(), List.of(), maker.allocatable());
            files.write(projection.get().content(new Projection.Inputs(self, configData, tokens)));
        } finally {
            // Files written earlier are good enough for a restarting container, even if their source is unavailable.
            if (files.hasContent()) {
                mounted.put(volume.getName(), new MountedVolume(files.folder(), true, true));
            }
        }
    }
}
