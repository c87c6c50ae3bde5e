package io.nodeplane.simulated;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.ProviderNode;
import io.nodeplane.provider.ProviderPod;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The pods of one simulated Node. */
public final class SimulatedProvider implements PodProvider {
    private final ScheduledExecutorService timer;
    private final InstantSource clock;
    private final Map<String, SimulatedPod> pods = new HashMap<>();
    private final PodAddresses addresses = new PodAddresses();

    private Optional<ProviderNode> node = Optional.empty();
    private boolean adopted;

    private final class SimulatedPod {
        private final Instant accepted;
        private final List<String> ips;
        private ProviderPod handle;
        private Script script;
        private Optional<Instant> stopped = Optional.empty();
        private Optional<Future<?>> alarm = Optional.empty();

        SimulatedPod(ProviderPod handle, Script script, Instant accepted, List<String> ips) {
            this.handle = handle;
            this.script = script;
            this.accepted = accepted;
            this.ips = ips;
        }

        void report() {
            cancelAlarm();
            Instant now = stopped.orElseGet(clock::instant);
            Script.Moment moment = script.at(now, accepted);
            handle.report(Statuses.of(
                    handle.pod(),
                    stopped.isPresent() ? ended(moment.state(), now) : moment.state(),
                    script.ready(),
                    ips));
            alarm = moment.until()
                    .filter(_ -> stopped.isEmpty())
                    .map(next -> timer.schedule(
                            () -> ring(this), Duration.between(now, next).toMillis() + 1, TimeUnit.MILLISECONDS));
        }

        void cancelAlarm() {
            alarm.ifPresent(pending -> pending.cancel(false));
        }
    }

    /** The Nodes of one process share the timer. */
    public SimulatedProvider(ScheduledExecutorService timer, InstantSource clock) {
        this.timer = timer;
        this.clock = clock;
    }

    public static ScheduledExecutorService newTimer() {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(
                1, Thread.ofPlatform().name("simulation").daemon().factory());
        timer.setRemoveOnCancelPolicy(true);
        return timer;
    }

    @Override
    public String name() {
        return "simulated";
    }

    @Override
    public synchronized void start(ProviderNode ourNode) {
        node = Optional.of(ourNode);
    }

    @Override
    public synchronized void create(ProviderPod handle) throws IOException {
        if (!pods.containsKey(handle.uid())) {
            Pod pod = handle.pod();
            Instant accepted = Optional.ofNullable(pod.getStatus())
                    .map(PodStatus::getStartTime)
                    .map(Instant::parse)
                    .orElseGet(clock::instant);
            pods.put(handle.uid(), new SimulatedPod(handle, Script.of(pod), accepted, addressesFor(pod)));
        }
        update(handle);
    }

    @Override
    public synchronized void update(ProviderPod handle) throws ProviderException {
        SimulatedPod pod = find(handle.uid());
        pod.handle = handle;
        pod.script = Script.of(handle.pod());
        pod.report();
    }

    @Override
    public synchronized void stop(String uid, Duration grace) throws ProviderException {
        SimulatedPod pod = find(uid);
        pod.stopped = pod.stopped.or(() -> Optional.of(clock.instant()));
        pod.report();
        addresses.release(uid);
    }

    @Override
    public synchronized void delete(String uid) {
        Optional.ofNullable(pods.remove(uid)).ifPresent(SimulatedPod::cancelAlarm);
        addresses.release(uid);
    }

    @Override
    public synchronized List<ObjectMeta> list() {
        return pods.keySet().stream()
                .map(uid -> {
                    ObjectMeta metadata = new ObjectMeta();
                    metadata.setUid(uid);
                    return metadata;
                })
                .toList();
    }

    private synchronized void ring(SimulatedPod pod) {
        if (pods.containsKey(pod.handle.uid())) {
            pod.report();
        }
    }

    private List<String> addressesFor(Pod pod) throws IOException {
        ProviderNode ourNode = node.orElseThrow();
        if (!adopted) {
            ourNode.pods().stream()
                    .filter(SimulatedProvider::needsAddresses)
                    .forEach(old -> addresses.adopt(
                            old.getMetadata().getUid(),
                            old.getStatus().getPodIPs().stream()
                                    .map(PodIP::getIp)
                                    .toList()));
            adopted = true;
        }
        return !needsAddresses(pod) ? List.of() : addresses.of(pod.getMetadata().getUid(), ourNode.podCidrs());
    }

    private SimulatedPod find(String uid) throws ProviderException {
        return Optional.ofNullable(pods.get(uid))
                .orElseThrow(() -> ProviderException.absent("no simulated pod has the UID " + uid));
    }

    private static boolean needsAddresses(Pod pod) {
        boolean ended = pod.getStatus() != null
                && Set.of("Succeeded", "Failed")
                        .contains(String.valueOf(pod.getStatus().getPhase()));
        return !ended && !Boolean.TRUE.equals(pod.getSpec().getHostNetwork());
    }

    /** A container that is told to stop does so at once, and without an error. */
    private static Script.State ended(Script.State state, Instant now) {
        return switch (state) {
            case Script.State.Starting() -> new Script.State.Exited(now, now, 0, 0, true);
            case Script.State.Running(Instant since, int restarts) ->
                new Script.State.Exited(since, now, 0, restarts, true);
            case Script.State.Exited exited ->
                new Script.State.Exited(exited.started(), exited.ended(), exited.exitCode(), exited.restarts(), true);
        };
    }
}
