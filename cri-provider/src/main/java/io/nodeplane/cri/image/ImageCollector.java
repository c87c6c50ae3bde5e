package io.nodeplane.cri.image;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ImageStore;
import io.nodeplane.cri.runtime.RuntimeSnapshot;
import io.nodeplane.cri.runtime.RuntimeWatch;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes unused images, the least recently used first. The pause image, pinned images and the keep-list stay. */
public final class ImageCollector {
    private static final Logger log = LoggerFactory.getLogger(ImageCollector.class);
    private static final Duration PERIOD = Duration.ofMinutes(1);

    /** Covers the time between finding an image and creating a container from it. */
    private static final Duration RECENT = Duration.ofSeconds(10);

    /** The runtime records neither time, so both are reset when the agent restarts. */
    private record History(Instant firstSeen, Instant lastUsed) {}

    private final AgentSettings.Images settings;
    private final InstantSource clock;
    private final ImageStore store;
    private final PauseImage pauseImage;
    private final RuntimeWatch runtime;
    private final AgentEvents.About events;
    private final Map<String, History> histories = new ConcurrentHashMap<>();
    private final Instant started;
    private volatile List<Cri.Image> lastListed = List.of();

    public ImageCollector(
            AgentSettings.Images settings,
            ImageStore store,
            RuntimeWatch runtime,
            AgentEvents.About events,
            InstantSource clock) {
        this.clock = clock;
        this.started = clock.instant();
        this.settings = settings;
        this.store = store;
        this.pauseImage = new PauseImage(store);
        this.runtime = runtime;
        this.events = events;
    }

    /** Nothing is removed until {@code allowed} is true, which means that every pod is known. */
    public void start(BooleanSupplier allowed) {
        new Loop("collect unused images", () -> {
                    if (!allowed.getAsBoolean() || runtime.health().problem().isPresent()) {
                        return Duration.ofSeconds(2);
                    }
                    collect();
                    return PERIOD;
                })
                .start();
    }

    /** The images as of the last collection, the largest first. */
    public List<Cri.Image> largest(int most) {
        return lastListed.stream()
                .sorted(comparingLong(Cri.Image::getSize).reversed().thenComparing(Cri.Image::getId))
                .limit(most)
                .toList();
    }

    /** Removes unused images under disk pressure, even those below the minimum age. */
    public synchronized void freeAll() throws IOException, InterruptedException {
        remove(unused(), Long.MAX_VALUE, "the disk is nearly full");
    }

    void noteUse(String id) {
        Instant now = clock.instant();
        histories.merge(id, new History(now, now), (old, _) -> new History(old.firstSeen(), now));
    }

    private synchronized void collect() throws IOException, InterruptedException {
        Instant now = clock.instant();
        Map<Boolean, List<Cri.Image>> byExpiry = unused().stream()
                .filter(image ->
                        !historyOf(image).firstSeen().plus(settings.youngest()).isAfter(now))
                .collect(Collectors.partitioningBy(image -> !settings.oldest().isZero()
                        && idleSince(image).plus(settings.oldest()).isBefore(now)));
        remove(byExpiry.getOrDefault(true, List.of()), Long.MAX_VALUE, "it was unused for too long");
        FilesystemStats disk = FilesystemStats.of(store.folder());
        long usedPercent = 100 - disk.available() * 100 / Math.max(1, disk.capacity());
        if (settings.highPercent() < 100 && usedPercent >= settings.highPercent()) {
            long wanted = disk.capacity() * (100 - settings.lowPercent()) / 100 - disk.available();
            if (remove(byExpiry.getOrDefault(false, List.of()), wanted, "its disk is " + usedPercent + "% full")
                    < wanted) {
                events.warning(
                        "FreeDiskSpaceFailed",
                        "The image disk is over " + settings.highPercent()
                                + "% full, and too few images are unused to bring it to " + settings.lowPercent()
                                + "%");
            }
        }
    }

    private List<Cri.Image> unused() throws IOException, InterruptedException {
        // Images that exist at the agent's start are of unknown age, and count as old.
        Instant seen = lastListed.isEmpty() ? Instant.EPOCH : clock.instant();
        lastListed = store.list();
        histories.keySet().retainAll(lastListed.stream().map(Cri.Image::getId).collect(toSet()));
        RuntimeSnapshot snapshot = runtime.freshSnapshot();
        Set<String> inUse = snapshot.containers().stream()
                .flatMap(container ->
                        Stream.of(container.getImageRef(), container.getImage().getValue()))
                .collect(toSet());
        Set<String> kept = new HashSet<>(pauseImage.among(lastListed, snapshot));
        for (String name : settings.keep()) {
            store.find(name).ifPresent(image -> kept.add(image.getId()));
        }
        for (Cri.Image image : lastListed) {
            histories.putIfAbsent(image.getId(), new History(seen, Instant.EPOCH));
            if (inUse.contains(image.getId()) || image.getDigestsList().stream().anyMatch(inUse::contains)) {
                noteUse(image.getId());
                kept.add(image.getId());
            }
        }
        return lastListed.stream()
                .filter(image -> !image.getPinned() && !kept.contains(image.getId()))
                .sorted(comparing((Cri.Image image) -> historyOf(image).lastUsed())
                        .thenComparing(image -> historyOf(image).firstSeen()))
                .toList();
    }

    /** Returns how many bytes were freed. */
    private long remove(List<Cri.Image> candidates, long wanted, String why) throws IOException, InterruptedException {
        long freed = 0;
        for (Cri.Image image : candidates) {
            if (freed < wanted && historyOf(image).lastUsed().plus(RECENT).isBefore(clock.instant())) {
                String name = image.getTagsList().isEmpty() ? image.getId() : image.getTags(0);
                try {
                    store.remove(image.getId());
                    log.info("Removed the image {}, because {}", name, why);
                    freed += image.getSize();
                } catch (RpcException e) {
                    events.warning("ImageGCFailed", "Cannot remove the image " + name + ": " + e.getMessage());
                }
            }
        }
        return freed;
    }

    private History historyOf(Cri.Image image) {
        return histories.getOrDefault(image.getId(), new History(started, Instant.EPOCH));
    }

    private Instant idleSince(Cri.Image image) {
        History history = historyOf(image);
        return Collections.max(List.of(started, history.firstSeen(), history.lastUsed()));
    }
}
