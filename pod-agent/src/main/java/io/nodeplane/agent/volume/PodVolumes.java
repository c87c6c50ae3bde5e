package io.nodeplane.agent.volume;

import static java.util.stream.Collectors.toSet;

import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.api.PayloadWatches;
import io.nodeplane.agent.api.Payloads;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.loop.BackOff;
import io.nodeplane.agent.loop.Failures;
import io.nodeplane.agent.loop.Loop;
import io.nodeplane.agent.spec.DownwardApi;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Refusal;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One pod's volumes. They have a thread of their own, so that an edit shows even while the pod's worker is busy. */
public final class PodVolumes {
    private static final BackOff RETRIES = new BackOff(Duration.ofMillis(200), Duration.ofSeconds(30));

    /** The rights to a new pod's token reach the API server's authorizer a moment late, which is worth no Event. */
    private static final int QUIET_FAILURES = 2;

    /** Its calls must not block. */
    public interface Listener {
        void volumesReady();

        void object(Refusal refusal);
    }

    private final VolumeMaker maker;
    private final Supplier<NodePod> pod;
    private final Events.About events;
    private final Listener listener;
    private final PayloadWatches.Subscription payloads;
    private final Tokens tokens;
    private final Loop loop;
    private final Map<String, Mounted> mounted = new ConcurrentHashMap<>();
    private int failures;

    public PodVolumes(
            VolumeMaker maker, PayloadWatches watches, Supplier<NodePod> pod, Events events, Listener listener) {
        this.maker = maker;
        this.pod = pod;
        this.events = events.about(pod.get());
        this.listener = listener;
        this.tokens = new Tokens(maker.api());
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

    public boolean areReady() {
        return used(pod.get()).allMatch(volume -> mounted.containsKey(volume.getName()));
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
        boolean failed = false;
        for (Volume volume : used(current).toList()) {
            try {
                prepare(current, volume);
            } catch (Refusal refusal) {
                listener.object(refusal);
            } catch (IOException e) {
                failed = true;
                if (failures >= QUIET_FAILURES) {
                    events.warning(
                            "FailedMount",
                            "MountVolume.SetUp failed for volume \"" + volume.getName() + "\" : "
                                    + Failures.describe(e));
                }
            }
        }
        if (!wereReady && areReady()) {
            listener.volumesReady();
        }
        failures = failed ? failures + 1 : 0;
        return failed ? RETRIES.after(failures) : tokens.untilRenewal();
    }

    private void prepare(NodePod current, Volume volume) throws IOException, InterruptedException {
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

    private static Stream<Volume> used(NodePod pod) {
        Set<String> names = pod.members().stream()
                .flatMap(member -> member.spec().getVolumeMounts().stream())
                .map(VolumeMount::getName)
                .collect(toSet());
        return pod.spec().getVolumes().stream().filter(volume -> names.contains(volume.getName()));
    }
}
