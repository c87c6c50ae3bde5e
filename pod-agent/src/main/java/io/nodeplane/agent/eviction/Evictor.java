package io.nodeplane.agent.eviction;

import java.time.InstantSource;
import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Signal;
import io.nodeplane.agent.image.ImageCollector;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.metric.Meters;
import io.nodeplane.agent.time.Times;
import io.nodeplane.agent.plan.Ending;
import io.nodeplane.agent.pod.PodReport;
import io.nodeplane.agent.pod.PodWorker;
import io.nodeplane.agent.pod.Pods;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.stats.Gauges;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Raises the node's pressure conditions, and evicts one pod at a time until there is room again. */
public final class Evictor {
    private static final Duration PERIOD = Duration.ofSeconds(10);
    private static final Duration HARD_GRACE = Duration.ofSeconds(1);
    private static final Duration WHILE_EVICTING = Duration.ofSeconds(1);

    /** After so long, a victim that will not go no longer holds up the next. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    private record Victim(PodWorker worker, Instant patience) {

        boolean isAwaited(Instant now) {
            return worker.holdsResources() && patience.isAfter(now);
        }
    }

    private final AgentSettings.Eviction settings;
    private final InstantSource clock;
    private final Meter meter;
    private final ImageCollector images;
    private final Pods pods;
    private final Events.About events;
    private final Runnable onChange;
    private final Shortages shortages;
    private final Counter evictions;
    private Optional<Victim> victim = Optional.empty();
    private volatile Set<Signal.Pressure> pressures = Set.of();

    /** The listener hears when the pressures change. */
    public Evictor(
            AgentSettings.Eviction settings,
            Gauges gauges,
            ImageCollector images,
            Pods pods,
            Events.About events,
            PrometheusRegistry registry,
            Runnable onChange, InstantSource clock) {
        this.clock = clock;
        this.settings = settings;
        this.meter = new Meter(gauges);
        this.images = images;
        this.pods = pods;
        this.events = events;
        this.onChange = onChange;
        this.shortages = new Shortages(settings.thresholds(), settings.linger());
        this.evictions = new Meters(registry).counter("kubelet_evictions_total", "Pods evicted", "eviction_signal");
    }

    /** The supplier says whether the runtime answers. */
    public void start(BooleanSupplier runtimeUp) {
        new Loop("check the node for pressure", () -> runtimeUp.getAsBoolean() ? check() : WHILE_EVICTING).start();
    }

    public Set<Signal.Pressure> pressures() {
        return pressures;
    }

    private Duration check() throws IOException, InterruptedException {
        // Asked first, so that a shortage is never one which the last victim has just ended.
        boolean awaitsVictim = victim.filter(last -> last.isAwaited(clock.instant())).isPresent();
        List<Shortages.Shortage> due = measure();
        if (awaitsVictim) {
            return WHILE_EVICTING;
        }
        if (!pods.allSourcesRead()) {
            return PERIOD;
        }
        boolean shortOfMemory =
                due.stream().anyMatch(each -> each.threshold().signal().pressure() == Signal.Pressure.MEMORY);
        if (!shortOfMemory && settings.storageLimits() && enforceOwnLimits()) {
            return WHILE_EVICTING;
        }
        if (due.isEmpty()) {
            return PERIOD;
        }
        Shortages.Shortage first = due.getFirst();
        events.warning(
                "EvictionThresholdMet",
                "Attempting to reclaim " + first.threshold().signal().resource());
        if (first.threshold().signal().pressure() == Signal.Pressure.DISK) {
            freeGarbage(first.threshold().signal());
            due = measure();
        }
        return !due.isEmpty() && evictFor(due.getFirst()) ? WHILE_EVICTING : PERIOD;
    }

    private List<Shortages.Shortage> measure() throws IOException, InterruptedException {
        Map<Signal, Shortages.Level> levels = meter.levels();
        Instant now = clock.instant();
        List<Shortages.Shortage> due = shortages.update(levels, now);
        Set<Signal.Pressure> current = shortages.pressures(now);
        if (!current.equals(pressures)) {
            pressures = current;
            onChange.run();
        }
        return due;
    }

    /** Finished pods go first, since their containers keep images in use. Images help only the disk that they are on. */
    private void freeGarbage(Signal signal) throws IOException, InterruptedException {
        List<PodWorker> finished =
                pods.workers().stream().filter(worker -> !worker.isActive()).toList();
        finished.forEach(PodWorker::discardRemains);
        Instant patience = clock.instant().plus(PERIOD);
        while (finished.stream().anyMatch(PodWorker::holdsResources) && patience.isAfter(clock.instant())) {
            Thread.sleep(WHILE_EVICTING.dividedBy(10));
        }
        if (meter.countsImages(signal)) {
            try {
                images.freeAll();
            } catch (IOException e) {
                events.warning("ImageGCFailed", Failures.describe(e));
            }
        }
    }

    private boolean evictFor(Shortages.Shortage shortage) throws IOException, InterruptedException {
        Signal signal = shortage.threshold().signal();
        Map<String, Cri.ContainerStats> containers = meter.containers();
        Map<Victims.Candidate, PodWorker> candidates = new HashMap<>();
        for (PodWorker worker : running()) {
            candidates.put(
                    new Victims.Candidate(worker.report().pod(), meter.usage(signal, worker.report(), containers)),
                    worker);
        }
        Optional<Victims.Candidate> chosen = Victims.first(List.copyOf(candidates.keySet()), signal);
        if (chosen.isEmpty()) {
            return false;
        }
        Shortages.Level level = shortage.level();
        Duration grace = shortage.threshold().isHard() ? HARD_GRACE : Times.max(HARD_GRACE, settings.softGrace());
        String message =
                "The node was low on resource: %s. Threshold quantity: %d, available: %d. The pod was using %d. "
                        .formatted(
                                signal.resource(),
                                shortage.threshold().least().of(level.capacity()),
                                level.available(),
                                chosen.get().usage());
        evict(
                requireNonNull(candidates.get(chosen.get())),
                new Ending(Ending.Cause.PRESSURE, Ending.EVICTED, message, grace),
                signal.toString());
        return true;
    }

    /** Only pods that have a limit are measured. Says whether any was evicted. */
    private boolean enforceOwnLimits() throws IOException, InterruptedException {
        List<PodWorker> limited = running().stream()
                .filter(worker -> Victims.hasStorageLimit(worker.report().pod()))
                .toList();
        Map<String, Cri.ContainerStats> containers = limited.isEmpty() ? Map.of() : meter.containers();
        boolean any = false;
        for (PodWorker worker : limited) {
            PodReport report = worker.report();
            Optional<String> over = Victims.overItsLimit(report.pod(), meter.storage(report, containers));
            if (over.isPresent()) {
                evict(
                        worker,
                        new Ending(Ending.Cause.OWN_LIMIT, Ending.EVICTED, over.get(), HARD_GRACE),
                        "ephemeralpodfs.limit");
                any = true;
            }
        }
        return any;
    }

    private void evict(PodWorker worker, Ending why, String signal) {
        worker.end(why);
        evictions.labelValues(signal).inc();
        victim = Optional.of(new Victim(
                worker,
                clock.instant()
                        .plus(Times.min(why.grace(), worker.report().pod().grace()))
                        .plus(LONGEST_WAIT)));
    }

    private List<PodWorker> running() {
        return pods.workers().stream()
                .filter(worker -> worker.isActive() && !worker.wasEnded())
                .toList();
    }
}
