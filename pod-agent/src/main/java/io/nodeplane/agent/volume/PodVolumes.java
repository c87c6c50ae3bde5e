package io.nodeplane.agent.volume;

import io.nodeplane.kube.retry.Backoff;
import java.time.InstantSource;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.api.PayloadWatches;
import io.nodeplane.agent.api.Payloads;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.plan.Obstacle;
import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.admission.Refusal;
import io.nodeplane.agent.admission.Unsupported;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;

/** One pod's volumes. They have a thread of their own, so that an edit shows even while the pod's worker is busy. */
public final class PodVolumes {
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(200), Duration.ofSeconds(30));

    /** The rights to a new pod's token reach the API server's authorizer a moment late, which is worth no Event. */
    private static final int QUIET_FAILURES = 2;

    private final VolumeMaker maker;
    private final InstantSource clock;
    private final Supplier<NodePod> pod;
    private final Events.About events;
    private final Runnable listener;
    private final PayloadWatches.Subscription payloads;
    private final Tokens tokens;
    private final Loop loop;
    private final Map<String, Mounted> mounted = new ConcurrentHashMap<>();
    private final Map<String, Obstacle> obstacles = new ConcurrentSkipListMap<>();
    private int failures;

    /** The listener hears when {@link #areReady} or {@link #obstacle} changes, and must not block. */
    public PodVolumes(
            VolumeMaker maker, PayloadWatches watches, Supplier<NodePod> pod, Events events, Runnable listener, InstantSource clock) {
        this.clock = clock;
        this.maker = maker;
        this.pod = pod;
        this.events = events.about(pod.get());
        this.listener = listener;
        this.tokens = new Tokens(maker.api(), clock);
        this.loop = new Loop("prepare the volumes of pod " + pod.get(), this::prepareAll);
        this.payloads = watches.subscribe(pod.get().namespace(), loop::wake);
    }

    public void start() {
        loop.start();
    }

    /** The pod has changed. */
    public void refresh() {
        loop.wake();
    }

    /** A volume that only an ephemeral container mounts, and that can never be had, holds up no other container. */
    public boolean areReady() {
        NodePod current = pod.get();
        return current.mountedVolumes()
                .allMatch(volume -> mounted.containsKey(volume.getName())
                        || (obstacles.containsKey(volume.getName()) && !current.needs(volume)));
    }

    /** Why waiting for the volumes is of no use, if so. */
    public Optional<Obstacle> obstacle() {
        return areReady() ? Optional.empty() : obstacles.values().stream().findFirst();
    }

    /** Present too for a volume that is in use, and can no longer be kept up to date. */
    public Optional<Obstacle> bug() {
        return obstacles.values().stream().filter(Obstacle::isBug).findFirst();
    }

    public Map<String, Mounted> mounted() {
        return mounted;
    }

    /** For variables and pull secrets too, which then share the watches. */
    public Payloads payloads() {
        return payloads;
    }

    /** Nothing is written after this returns. It need not have been started. */
    public void close() throws InterruptedException {
        loop.abort();
        payloads.close();
    }

    private Duration prepareAll() throws IOException, InterruptedException {
        NodePod current = pod.get();
        Trees.make(maker.folders().of(current.uid()), 0750);
        boolean wereReady = areReady();
        Map<String, Obstacle> before = Map.copyOf(obstacles);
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
        } catch (Refusal refusal) {
            obstacles.put(name, Obstacle.of(refusal));
        } catch (RuntimeException e) {
            obstacles.put(name, Obstacle.ofBug("volume " + name + ": " + Failures.describe(e)));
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
        List<String> unsupported = mounted.containsKey(volume.getName()) ? List.of() : Unsupported.in(volume);
        if (!unsupported.isEmpty()) {
            throw Refusal.unsupported(unsupported);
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
            files.write(projection.get().content(new Projection.Inputs(self, payloads, tokens)));
        } finally {
            // What an earlier run wrote serves a restarting container, even if its source is gone or out of reach.
            if (files.hasContent()) {
                mounted.put(volume.getName(), new Mounted(files.folder(), true, true));
            }
        }
    }
}
