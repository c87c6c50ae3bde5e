package io.nodeplane.core.sync;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.time.Deadline;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches one family's kernel state for other programs' changes: a quick check twice a second, and a paced audit of everything. */
final class Auditor {
    private static final Logger log = LoggerFactory.getLogger(Auditor.class);
    private static final Duration QUICK_CHECK_PERIOD = Duration.ofMillis(500);
    private static final int MOST_CHECKS_SKIPPED = 4;
    private static final Duration QUICK_CHECK_RETRY = Duration.ofSeconds(2);
    private static final Duration READING_POLL = Duration.ofMillis(20);
    private static final Duration LONGEST_REST = Duration.ofMinutes(15);
    private static final Duration COMPLAINT_PERIOD = Duration.ofMinutes(10);

    /** The pause after an audit is this many times its cost, which keeps both families together under 2% of a core. */
    private static final int PAUSE_FACTOR = 120;

    /** The estimated audit cost per Service, which decides when the first audit runs. */
    private static final Duration USUAL_COST_OF_A_SERVICE = Duration.ofNanos(200_000);

    private record Finished(Audit.Reading reading, Duration took) {}

    private final IpFamily family;
    private final DriftDetector detector;
    private final SyncContext context;
    private final Deadline nextQuickCheck;
    private final Deadline nextAudit;
    private final Deadline nextComplaint;
    private @Nullable CompletableFuture<Finished> followUp;
    private @Nullable CompletableFuture<Finished> audit;
    private int reconcilesInARow;
    private @Nullable Duration lastCost;

    Auditor(IpFamily family, DriftDetector detector, SyncContext context) {
        this.family = family;
        this.detector = detector;
        this.context = context;
        this.nextQuickCheck = new Deadline(context.nanoTime());
        this.nextAudit = new Deadline(context.nanoTime());
        this.nextComplaint = new Deadline(context.nanoTime());
    }

    /** A reconcile has just read and written everything, so any audit in progress is out of date. */
    void reconciled(int services) {
        followUp = null;
        audit = null;
        // A repair that does not hold, because the kernel or a tool shows our rules differently, must not spin.
        nextQuickCheck.setAfter(
                QUICK_CHECK_PERIOD.multipliedBy(Math.clamp(reconcilesInARow++, 1, MOST_CHECKS_SKIPPED)));
        if (lastCost == null) {
            restAfter(USUAL_COST_OF_A_SERVICE.multipliedBy(services));
        } else {
            nextAudit.postponeTo(context.auditPeriod());
        }
    }

    void auditNow() {
        nextAudit.setAfter(Duration.ZERO);
    }

    /** Starts the checks that are due, and returns the drift that a finished audit has found. */
    Optional<String> poll() {
        try {
            Optional<String> drift = pollQuickCheck();
            return drift.isPresent() ? drift : pollAudit();
        } catch (IOException e) {
            nextQuickCheck.setAfter(QUICK_CHECK_RETRY);
            if (nextComplaint.renewIfDue(COMPLAINT_PERIOD)) {
                log.warn("Cannot check the {} rules: {}", family, e.getMessage());
            }
            return Optional.empty();
        }
    }

    /** A write often fails because of a flush that no quick check has seen yet. */
    Optional<String> explainFailure() {
        try {
            return detector.checkNow();
        } catch (IOException e) {
            return Optional.empty(); // The caller reports the failed write.
        }
    }

    Duration untilNextPoll() {
        return followUp != null ? READING_POLL : nextQuickCheck.remaining();
    }

    private Optional<String> pollQuickCheck() throws IOException {
        if (followUp == null && nextQuickCheck.isDue()) {
            nextQuickCheck.setToNextMultipleOf(QUICK_CHECK_PERIOD); // So that one wake-up serves both families.
            followUp = detector.quickCheck().map(this::start).orElse(null);
            reconcilesInARow = followUp == null ? 0 : reconcilesInARow;
        }
        if (followUp == null || !followUp.isDone()) {
            return Optional.empty();
        }
        Finished finished = followUp.join();
        followUp = null;
        return finished.reading().drift();
    }

    private Optional<String> pollAudit() throws IOException {
        if (audit == null && nextAudit.isDue()) {
            audit = start(detector.audit());
        }
        if (audit == null || !audit.isDone()) {
            return Optional.empty();
        }
        Finished finished = audit.join();
        audit = null;
        // One audit that was slowed by a busy machine must not put the next one off for minutes.
        restAfter(
                lastCost == null
                        ? finished.took()
                        : Collections.min(List.of(finished.took(), lastCost.multipliedBy(2))));
        lastCost = finished.took();
        context.metrics().audited(family, finished.took());
        return finished.reading().drift();
    }

    private void restAfter(Duration cost) {
        nextAudit.setAfter(Collections.min(List.of(cost.multipliedBy(PAUSE_FACTOR), LONGEST_REST)));
        nextAudit.postponeTo(context.auditPeriod());
    }

    private CompletableFuture<Finished> start(Audit wanted) {
        return CompletableFuture.supplyAsync(
                () -> {
                    long start = context.nanoTime().getAsLong();
                    long cpuBefore = context.cpuTime().getAsLong();
                    Audit.Reading reading = readOrDeferFailure(wanted);
                    // Both overstate the cost: wall time includes waiting, and CPU time includes our other work.
                    long cost = Math.min(
                            context.nanoTime().getAsLong() - start,
                            context.cpuTime().getAsLong() - cpuBefore);
                    return new Finished(reading, Duration.ofNanos(Math.max(0, cost)));
                },
                context.background());
    }

    private static Audit.Reading readOrDeferFailure(Audit audit) {
        try {
            return audit.read();
        } catch (IOException e) {
            return () -> {
                throw e;
            };
        }
    }
}
