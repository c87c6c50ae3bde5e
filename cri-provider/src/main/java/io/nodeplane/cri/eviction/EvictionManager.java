package io.nodeplane.cri.eviction;

import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.EvictionSignal;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.image.ImageCollector;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.stats.StatsProvider;
import io.nodeplane.cri.worker.PodReport;
import io.nodeplane.cri.worker.PodWorker;
import io.nodeplane.cri.worker.PodWorkers;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Raises the node's pressure conditions, and evicts one pod at a time until there is room again. */
public final class EvictionManager {
    private static final Duration PERIOD = Duration.ofSeconds(10);
    private static final Duration HARD_GRACE = Duration.ofSeconds(1);
    private static final Duration WHILE_EVICTING = Duration.ofSeconds(1);

    /** After this long, an evicted pod that has not stopped no longer delays the next eviction. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    private record Victim(PodWorker worker, Instant patience) {

        boolean isAwaited(Instant now) {
            return worker.holdsResources() && patience.isAfter(now);
        }
    }

    private final AgentSettings.Eviction settings;
    private final InstantSource clock;
    private final SignalObserver meter;
    private final ImageCollector images;
    private final PodWorkers pods;
    private final AgentEvents.About events;
    private final Runnable onChange;
    private final ThresholdTracker shortages;
    private final Counter evictions;
    private Optional<Victim> victim = Optional.empty();
    private volatile Set<EvictionSignal.Pressure> pressures = Set.of();

    /** The listener hears when the pressures change. */
    public EvictionManager(
            AgentSettings.Eviction settings,
            StatsProvider statsProvider,
            ImageCollector images,
            PodWorkers pods,
            AgentEvents.About events,
            PrometheusRegistry registry,
            Runnable onChange,
            InstantSource clock) {
        this.clock = clock;
        this.settings = settings;
        this.meter = new SignalObserver(statsProvider);
        this.images = images;
        this.pods = pods;
        this.events = events;
        this.onChange = onChange;
        this.shortages = new ThresholdTracker(settings.thresholds(), settings.linger());
        this.evictions = new Meters(registry).counter("kubelet_evictions_total", "Pods evicted", "eviction_signal");
    }

    /** No pod is evicted until all are known. */
    public void start(BooleanSupplier runtimeUp, BooleanSupplier allPodsKnown) {
        new Loop(
                        "check the node for pressure",
                        () -> runtimeUp.getAsBoolean() ? check(allPodsKnown.getAsBoolean()) : WHILE_EVICTING)
                .start();
    }

    public Set<EvictionSignal.Pressure> pressures() {
        return pressures;
    }

    private Duration check(boolean mayEvict) throws IOException, InterruptedException {
        // Checked before measuring, so that no pod is evicted for a shortage that the last eviction has just ended.
        boolean awaitsVictim =
                victim.filter(last -> last.isAwaited(clock.instant())).isPresent();
        List<ThresholdTracker.Shortage> due = measure();
        if (awaitsVictim) {
            return WHILE_EVICTING;
        }
        if (!mayEvict) {
            return PERIOD;
        }
        boolean shortOfMemory =
                due.stream().anyMatch(each -> each.threshold().signal().pressure() == EvictionSignal.Pressure.MEMORY);
        if (!shortOfMemory && settings.storageLimits() && enforceOwnLimits()) {
            return WHILE_EVICTING;
        }
        if (due.isEmpty()) {
            return PERIOD;
        }
        EvictionSignal first = due.getFirst().threshold().signal();
        events.warning("EvictionThresholdMet", "Attempting to reclaim " + first.resource());
        if (first.pressure() == EvictionSignal.Pressure.DISK) {
            freeGarbage(first);
            due = measure();
        }
        return !due.isEmpty() && evictFor(due.getFirst()) ? WHILE_EVICTING : PERIOD;
    }

    private List<ThresholdTracker.Shortage> measure() throws IOException, InterruptedException {
        Map<EvictionSignal, ThresholdTracker.Level> levels = meter.levels();
        Instant now = clock.instant();
        List<ThresholdTracker.Shortage> due = shortages.update(levels, now);
        Set<EvictionSignal.Pressure> current = shortages.pressures(now);
        if (!current.equals(pressures)) {
            pressures = current;
            onChange.run();
        }
        return due;
    }

    /** Finished pods go first, since their containers keep images in use. Images help only the disk that they are on. */
    private void freeGarbage(EvictionSignal signal) throws IOException, InterruptedException {
        List<PodWorker> finished =
                pods.all().stream().filter(worker -> !worker.isActive()).toList();
        finished.forEach(PodWorker::discardDeadContainers);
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

    private boolean evictFor(ThresholdTracker.Shortage shortage) throws IOException, InterruptedException {
        EvictionSignal signal = shortage.threshold().signal();
        Map<String, Cri.ContainerStats> containers = meter.containers();
        Map<EvictionRanking.Candidate, PodWorker> candidates = new HashMap<>();
        for (PodWorker worker : running()) {
            PodReport report = worker.report();
            candidates.put(
                    new EvictionRanking.Candidate(report.pod(), meter.usage(signal, report, containers)), worker);
        }
        Optional<EvictionRanking.Candidate> chosen = EvictionRanking.first(List.copyOf(candidates.keySet()), signal);
        if (chosen.isEmpty()) {
            return false;
        }
        ThresholdTracker.Level level = shortage.level();
        Duration grace = shortage.threshold().isHard() ? HARD_GRACE : Times.max(HARD_GRACE, settings.softGrace());
        long least = shortage.threshold().least().of(level.capacity());
        long usage = chosen.get().usage();
        String message =
                "The node was low on resource: %s. Threshold quantity: %d, available: %d. The pod was using %d. "
                        .formatted(signal.resource(), least, level.available(), usage);
        PodTermination why = new PodTermination(PodTermination.Cause.PRESSURE, PodTermination.EVICTED, message, grace);
        evict(requireNonNull(candidates.get(chosen.get())), why, signal.toString());
        return true;
    }

    /**
     * Evicts pods over their own storage limits, and returns whether there were any. Skips pods with no limit.
     */
    private boolean enforceOwnLimits() throws IOException, InterruptedException {
        List<PodWorker> limited = running().stream()
                .filter(worker ->
                        EvictionRanking.hasStorageLimit(worker.report().pod()))
                .toList();
        Map<String, Cri.ContainerStats> containers = limited.isEmpty() ? Map.of() : meter.containers();
        boolean any = false;
        for (PodWorker worker : limited) {
            PodReport report = worker.report();
            Optional<String> over = EvictionRanking.overItsLimit(report.pod(), meter.storage(report, containers));
            if (over.isPresent()) {
                var why = new PodTermination(
                        PodTermination.Cause.OWN_LIMIT, PodTermination.EVICTED, over.get(), HARD_GRACE);
                evict(worker, why, "ephemeralpodfs.limit");
                any = true;
            }
        }
        return any;
    }

    private void evict(PodWorker worker, PodTermination why, String signal) {
        worker.end(why);
        evictions.labelValues(signal).inc();
        Duration grace = Times.min(why.grace(), worker.report().pod().grace());
        victim = Optional.of(new Victim(worker, clock.instant().plus(grace).plus(LONGEST_WAIT)));
    }

    private List<PodWorker> running() {
        return pods.all().stream()
                .filter(worker -> worker.isActive() && !worker.wasEnded())
                .toList();
    }
}
