package io.nodeplane.agent.eviction;

import static java.util.Objects.requireNonNull;

import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.cgroup.Usage;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Signal;
import io.nodeplane.agent.host.Disk;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.host.Trees;
import io.nodeplane.agent.image.ImageCollector;
import io.nodeplane.agent.loop.Failures;
import io.nodeplane.agent.loop.Loop;
import io.nodeplane.agent.loop.Metrics;
import io.nodeplane.agent.loop.Times;
import io.nodeplane.agent.plan.Ending;
import io.nodeplane.agent.pod.PodReport;
import io.nodeplane.agent.pod.PodWorker;
import io.nodeplane.agent.pod.Pods;
import io.nodeplane.agent.proto.Cri;
import io.nodeplane.agent.spec.Amounts;
import io.nodeplane.agent.stats.Gauges;
import io.nodeplane.agent.stats.PodStorage;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Measures the node, raises its pressure conditions, and evicts one pod at a time until there is room again. */
public final class Evictor {
    private static final Duration PERIOD = Duration.ofSeconds(10);
    private static final Duration HARD_GRACE = Duration.ofSeconds(1);
    private static final Duration WHILE_EVICTING = Duration.ofSeconds(1);

    /** After so long, a victim that will not go no longer holds up the next. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    private record Victim(PodWorker worker, Instant patience) {}

    private final AgentSettings.Eviction settings;
    private final Gauges gauges;
    private final ImageCollector images;
    private final Pods pods;
    private final Events.About events;
    private final Runnable onChange;
    private final Shortages shortages;
    private final Counter evictions;
    private Optional<Victim> victim = Optional.empty();
    private Optional<Path> imageFolder = Optional.empty();
    private volatile Set<Signal.Pressure> pressures = Set.of();

    /** The listener hears when the pressures change. */
    public Evictor(
            AgentSettings.Eviction settings,
            Gauges gauges,
            ImageCollector images,
            Pods pods,
            Events.About events,
            PrometheusRegistry registry,
            Runnable onChange) {
        this.settings = settings;
        this.gauges = gauges;
        this.images = images;
        this.pods = pods;
        this.events = events;
        this.onChange = onChange;
        this.shortages = new Shortages(settings.thresholds(), settings.linger());
        this.evictions = Metrics.counter(registry, "kubelet_evictions_total", "Pods evicted", "eviction_signal");
    }

    /** The supplier says whether the runtime answers. */
    public void start(BooleanSupplier runtimeUp) {
        new Loop("check the node for pressure", () -> runtimeUp.getAsBoolean() ? check() : WHILE_EVICTING).start();
    }

    public Set<Signal.Pressure> pressures() {
        return pressures;
    }

    private Duration check() throws IOException, InterruptedException {
        List<Shortages.Shortage> due = measure();
        if (victim.filter(last ->
                        last.worker().holdsResources() && last.patience().isAfter(Instant.now()))
                .isPresent()) {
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
        Map<Signal, Shortages.Level> levels = new EnumMap<>(Signal.class);
        long memory = gauges.capacity().total().get(Amounts.MEMORY);
        levels.put(
                Signal.MEMORY,
                new Shortages.Level(memory - gauges.cgroups().usageOfNode().workingSet(), memory));
        gauges.cgroups()
                .usageOfAllPods()
                .ifPresent(usage -> levels.put(
                        Signal.POD_MEMORY,
                        new Shortages.Level(gauges.podMemory() - usage.workingSet(), gauges.podMemory())));
        levels.put(Signal.PIDS, new Shortages.Level(Machine.mostTasks() - Machine.tasks(), Machine.mostTasks()));
        Disk node = gauges.nodeDisk();
        Disk image = imageDisk();
        levels.put(Signal.NODE_DISK, new Shortages.Level(node.available(), node.capacity()));
        levels.put(Signal.NODE_INODES, new Shortages.Level(node.inodesFree(), node.inodes()));
        levels.put(Signal.IMAGE_DISK, new Shortages.Level(image.available(), image.capacity()));
        levels.put(Signal.IMAGE_INODES, new Shortages.Level(image.inodesFree(), image.inodes()));
        Instant now = Instant.now();
        List<Shortages.Shortage> due = shortages.update(levels, now);
        Set<Signal.Pressure> current = shortages.pressures(now);
        if (!current.equals(pressures)) {
            pressures = current;
            onChange.run();
        }
        return due;
    }

    private Disk imageDisk() throws IOException, InterruptedException {
        if (imageFolder.isEmpty()) {
            imageFolder = Optional.of(gauges.imageFolder());
        }
        return Disk.of(imageFolder.get());
    }

    /** Finished pods go first, since their containers keep images in use. Images help only the disk that they are on. */
    private void freeGarbage(Signal signal) throws IOException, InterruptedException {
        List<PodWorker> finished =
                pods.workers().stream().filter(worker -> !worker.isActive()).toList();
        finished.forEach(PodWorker::discardRemains);
        Instant patience = Instant.now().plus(PERIOD);
        while (finished.stream().anyMatch(PodWorker::holdsResources) && patience.isAfter(Instant.now())) {
            Thread.sleep(WHILE_EVICTING.dividedBy(10));
        }
        if (isOfImageDisk(signal) || isOneDisk()) {
            try {
                images.freeAll();
            } catch (IOException e) {
                events.warning("ImageGCFailed", Failures.describe(e));
            }
        }
    }

    private boolean evictFor(Shortages.Shortage shortage) throws IOException, InterruptedException {
        Signal signal = shortage.threshold().signal();
        Map<String, Cri.ContainerStats> containers = containerStats();
        Map<Victims.Candidate, PodWorker> candidates = new HashMap<>();
        for (PodWorker worker : running()) {
            candidates.put(
                    new Victims.Candidate(worker.report().pod(), usage(signal, worker.report(), containers)), worker);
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

    private long usage(Signal signal, PodReport pod, Map<String, Cri.ContainerStats> containers)
            throws IOException, InterruptedException {
        if (signal.pressure() != Signal.Pressure.DISK) {
            Usage usage = gauges.usageOf(pod.pod(), pod.state(), containers);
            return signal == Signal.PIDS ? usage.tasks() : usage.workingSet();
        }
        PodStorage storage = PodStorage.measure(pod.pod(), pod.state(), gauges.folders(), containers);
        Trees.Size size =
                isOneDisk() ? storage.total() : isOfImageDisk(signal) ? storage.onImageDisk() : storage.onNodeDisk();
        return signal.resource().equals(Amounts.STORAGE) ? size.bytes() : size.inodes();
    }

    /** Only pods that have a limit are measured. Says whether any was evicted. */
    private boolean enforceOwnLimits() throws IOException, InterruptedException {
        List<PodWorker> limited = running().stream()
                .filter(worker -> Victims.hasStorageLimit(worker.report().pod()))
                .toList();
        Map<String, Cri.ContainerStats> containers = limited.isEmpty() ? Map.of() : containerStats();
        boolean any = false;
        for (PodWorker worker : limited) {
            PodReport report = worker.report();
            Optional<String> over = Victims.overItsLimit(
                    report.pod(), PodStorage.measure(report.pod(), report.state(), gauges.folders(), containers));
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
                Instant.now()
                        .plus(Times.min(why.grace(), worker.report().pod().grace()))
                        .plus(LONGEST_WAIT)));
    }

    /** A node that needs an eviction may well have a runtime that is stuck. The cgroups and the disks still tell. */
    private Map<String, Cri.ContainerStats> containerStats() throws InterruptedException {
        try {
            return gauges.runtime().stats();
        } catch (IOException _) {
            return Map.of();
        }
    }

    private List<PodWorker> running() {
        return pods.workers().stream()
                .filter(worker -> worker.isActive() && !worker.wasEnded())
                .toList();
    }

    private boolean isOneDisk() throws IOException, InterruptedException {
        return gauges.nodeDisk().id() == imageDisk().id();
    }

    private static boolean isOfImageDisk(Signal signal) {
        return signal == Signal.IMAGE_DISK || signal == Signal.IMAGE_INODES;
    }
}
