package io.nodeplane.nftables.mode;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.Ruleset;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lists the table beside the syncs, after the kernel's notifications have been lost. A large table takes tens of seconds.
 *
 * <p>Our own commits go on meanwhile, and make the kernel skip or repeat elements. So the result is only a set of
 * suspects, which the sync thread then asks for one by one.
 */
final class BackgroundListing {
    private static final Logger log = LoggerFactory.getLogger(BackgroundListing.class);

    /** Other programs' large commits may overrun the monitor again and again. Listing may take a quarter of the time. */
    private static final int PAUSE_FACTOR = 3;

    private record Result(Optional<Set<Element>> suspects, Duration took) {}

    private final ProxyTable reader;
    private final Sets sets;
    private final Executor background;
    private final Deadline pause = new Deadline(System::nanoTime);
    private @Nullable CompletableFuture<Result> running;
    private boolean owed;

    BackgroundListing(ProxyTable reader, Sets sets, Executor background) {
        this.reader = reader;
        this.sets = sets;
        this.background = background;
    }

    /** Anything may have happened to the table until now. */
    void request() {
        owed = true;
    }

    void startIfDue(Ruleset ruleset, Collection<ServicePlan> plans) {
        if (owed && running == null && pause.isDue()) {
            owed = false;
            List<ServicePlan> snapshot = List.copyOf(plans);
            running = CompletableFuture.supplyAsync(() -> list(ruleset, snapshot), background);
        }
    }

    boolean isFinished() {
        return running != null && running.isDone();
    }

    /** The keys that a finished listing suspects. Empty if it failed, which leaves every key in doubt. */
    Optional<Set<Element>> takeSuspects() {
        Result result = requireNonNull(running).join();
        running = null;
        pause.setAfter(result.took().multipliedBy(PAUSE_FACTOR));
        return result.suspects();
    }

    private Result list(Ruleset ruleset, List<ServicePlan> plans) {
        long start = System.nanoTime();
        Optional<Set<Element>> suspects = Optional.empty();
        try {
            suspects = Optional.of(differences(ruleset, plans));
        } catch (IOException | RuntimeException e) {
            log.warn("Cannot list the {} table: {}", sets.family(), e.getMessage());
        }
        return new Result(suspects, Duration.ofNanos(System.nanoTime() - start));
    }

    private Set<Element> differences(Ruleset ruleset, List<ServicePlan> plans) throws IOException {
        Set<Element> found = reader.elementsOf(ruleset.sets());
        Set<Element> keys = new HashSet<>();
        new DesiredTable(sets).replaceAll(plans, (wanted, _) -> {
            if (!found.remove(wanted)) {
                keys.add(wanted.key());
            }
        });
        found.forEach(stale -> keys.add(stale.key()));
        return keys;
    }
}
