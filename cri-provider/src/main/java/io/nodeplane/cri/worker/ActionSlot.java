package io.nodeplane.cri.worker;

import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.UnexpectedException;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.kube.retry.Backoff;
import io.prometheus.metrics.core.datapoints.Timer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Holds a pod's one running action, and the back-off after a failed one. Only the pod's worker calls it. */
final class ActionSlot {
    private static final Logger log = LoggerFactory.getLogger(ActionSlot.class);
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(250), Duration.ofSeconds(10));

    @FunctionalInterface
    interface Task {
        void run(Cancellation cancellation) throws IOException, InterruptedException;
    }

    private record Action(Job job, Cancellation cancellation, Predicate<PodView> obsolete) {}

    private final String podName;
    private final InstantSource clock;
    private final Supplier<Timer> timers;
    private final Runnable onEnd;
    private Optional<Action> action = Optional.empty();
    private int failures;
    private Optional<PendingReason> bug = Optional.empty();
    private Instant retryAt = Instant.EPOCH;

    /** The supplier starts the timer of each action. */
    ActionSlot(String podName, Supplier<Timer> timers, Runnable onEnd, InstantSource clock) {
        this.clock = clock;
        this.podName = podName;
        this.timers = timers;
        this.onEnd = onEnd;
    }

    boolean isFree(Instant now) {
        return action.isEmpty() && !retryAt.isAfter(now);
    }

    /** Present if the last action ended in an unexpected exception. */
    Optional<PendingReason> bug() {
        return bug;
    }

    /** Clears {@link #bug}, once the action that failed is no longer needed. */
    void forgetBug() {
        if (bug.isPresent()) {
            bug = Optional.empty();
            onEnd.run();
        }
    }

    Instant retryAt() {
        return retryAt;
    }

    /** Starts an action that is cancelled once {@code obsolete} holds for the pod. */
    void begin(Predicate<PodView> obsolete, Task task) {
        Cancellation cancellation = new Cancellation();
        Job job = Job.start(() -> {
            try (Timer _ = timers.get()) {
                task.run(cancellation);
            }
        });
        action = Optional.of(new Action(job, cancellation, obsolete));
        job.onEnd(onEnd);
    }

    /** Starts an action that is never cancelled. */
    void begin(Job.Work work) {
        begin(_ -> false, _ -> work.run());
    }

    void cancelIfObsolete(PodView view) {
        action.filter(under -> under.obsolete().test(view))
                .ifPresent(under -> under.cancellation().ask());
    }

    /**
     * Frees the slot if its action has ended, and returns whether it had. Nothing else frees the slot, so a later
     * observation sees all that the action did.
     */
    boolean collect() throws InterruptedException {
        Optional<Job> ended = action.map(Action::job).filter(Job::hasEnded);
        if (ended.isEmpty()) {
            return false;
        }
        action = Optional.empty();
        bug = Optional.empty();
        try {
            ended.get().await();
            failures = 0;
        } catch (IOException e) {
            if (e instanceof UnexpectedException) {
                bug = Optional.of(PendingReason.ofBug(Failures.describe(e)));
            }
            Duration pause = RETRIES.after(++failures);
            log.atLevel(pause.equals(RETRIES.longest()) ? Level.DEBUG : Level.WARN)
                    .log("Pod {}: will retry: {}", podName, Failures.describe(e));
            retryAt = clock.instant().plus(pause);
        }
        return true;
    }
}
