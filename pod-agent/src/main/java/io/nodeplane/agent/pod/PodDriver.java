package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Takes one pod through the provider's calls: create, update, stop and delete. A call that fails is made again, and
 * holds up no other pod.
 */
final class PodDriver {
    /** How long past its grace period a pod may take to stop, before the provider is told to delete it anyway. */
    private static final Duration OVERTIME = Duration.ofSeconds(30);

    /** What the provider has of the pod. */
    private enum Stage {
        /** Nothing, unless a create that failed has left something. */
        NOTHING,
        /** It has listed the pod after a restart, and has yet to get its handle. */
        LISTED,
        CREATED,
        DELETED
    }

    private final PodProvider provider;
    private final PodContext context;
    private final ManagedPod pod;
    private final PodStatusReporter reporter;
    private final Runnable onProgress;
    private final Loop loop;
    private volatile Stage stage;
    private volatile boolean erased;
    private boolean checked;
    private boolean updateOwed;
    private Optional<Instant> leavingSince = Optional.empty();
    private Optional<Duration> graceGiven = Optional.empty();

    /** The listener hears when the pod has stopped and when it is erased, and must not block. */
    PodDriver(DesiredPod desired, boolean listed, PodProvider provider, PodContext context, Runnable onProgress) {
        this.provider = provider;
        this.context = context;
        this.onProgress = onProgress;
        this.stage = listed ? Stage.LISTED : Stage.NOTHING;
        this.loop = new Loop("run pod " + desired.pod(), this::round);
        this.pod = new ManagedPod(desired, context, this::changed);
        this.reporter = new PodStatusReporter(pod, context, onProgress);
    }

    void start() {
        loop.start();
    }

    /** Has the status made again, and the next call if one is due. */
    void changed() {
        loop.wake();
        reporter.refresh();
    }

    ManagedPod pod() {
        return pod;
    }

    DesiredPod desired() {
        return pod.desired();
    }

    PodStatus status() {
        return reporter.status();
    }

    /** Whether the pod may still use CPU, memory or ports. */
    boolean isActive() {
        return stage != Stage.DELETED && !pod.hasStopped();
    }

    boolean isErased() {
        return erased;
    }

    private Duration round() throws IOException, InterruptedException {
        try {
            advance(context.clock().instant());
        } catch (IOException | RuntimeException e) {
            reporter.afterRound(Optional.of(PendingReason.ofProvider(Failures.describe(e))));
            throw e;
        }
        reporter.afterRound(Optional.empty());
        return Stream.of(
                        deadline(),
                        overtime().filter(_ -> isActive()),
                        pod.inputs().renewal().filter(_ -> isRunning()))
                .flatMap(Optional::stream)
                .map(time -> Duration.between(context.clock().instant(), time))
                .reduce(Loop.WHEN_WOKEN, Times::min);
    }

    private void advance(Instant now) throws IOException, InterruptedException {
        if (deadline().filter(time -> !time.isAfter(now)).isPresent()) {
            pod.end(PodTermination.pastDeadline(desired().pod()));
        }
        if (pod.isLeaving()) {
            leavingSince = leavingSince.or(() -> Optional.of(now));
        }
        boolean overdue = overtime().filter(time -> !time.isAfter(now)).isPresent();
        if (needsAHandle() && !overdue) {
            create();
        }
        if (isRunning()) {
            update();
        } else if (stage != Stage.DELETED && pod.isLeaving()) {
            leave(overdue);
        }
        if (stage == Stage.DELETED && desired().gone()) {
            erased = true;
            loop.stop();
            reporter.stop();
            onProgress.run();
        }
    }

    private boolean isRunning() {
        return stage == Stage.CREATED && !pod.isLeaving() && !pod.hasStopped();
    }

    private boolean needsAHandle() throws IOException, InterruptedException {
        if (stage == Stage.CREATED
                || stage == Stage.DELETED
                || desired().pod().containers().isEmpty()) {
            return false;
        }
        if (!checked && !pod.isLeaving() && pod.hold().isEmpty()) {
            List<String> unsupported = provider.unsupported(desired().pod().object());
            if (!unsupported.isEmpty()) {
                pod.holdFor(PendingReason.of(AdmissionFailure.unsupported(unsupported)));
            }
            checked = true;
        }
        return context.isBuiltIn()
                || stage == Stage.LISTED
                || (!pod.isLeaving() && pod.hold().isEmpty() && !desired().blocked());
    }

    private void create() throws IOException, InterruptedException {
        try {
            provider.create(pod);
            stage = Stage.CREATED;
        } catch (IOException e) {
            if (is(e, ProviderException.Kind.REJECTED)) {
                pod.refuse(new AdmissionFailure("ProviderRejected", Failures.describe(e)));
            } else if (is(e, ProviderException.Kind.UNSUPPORTED)) {
                pod.holdFor(new PendingReason("Unsupported", Failures.describe(e)));
            } else if (!pod.isLeaving() || stage == Stage.LISTED) {
                throw e;
            }
            stage = Stage.NOTHING;
        }
    }

    /** A pod that the provider has lost is created again. */
    private void update() throws IOException, InterruptedException {
        updateOwed |= pod.takeEdit();
        if (updateOwed) {
            if (!isPresentFor(() -> provider.update(pod))) {
                stage = Stage.NOTHING;
                loop.wake();
            }
            updateOwed = false;
        }
    }

    /** A pod that has stopped is kept, for its logs, until no source has it. */
    private void leave(boolean overdue) throws IOException, InterruptedException {
        boolean present = stage == Stage.CREATED && (overdue || stop());
        if (!present || (pod.hasStopped() ? desired().gone() : overdue)) {
            var _ = isPresentFor(() -> provider.delete(pod.uid()));
            stage = Stage.DELETED;
            pod.inputs().close();
            reporter.markOver();
            onProgress.run();
        }
    }

    /** False if the provider does not have the pod. */
    private boolean stop() throws IOException, InterruptedException {
        Duration grace = grace();
        if (graceGiven.filter(last -> last.compareTo(grace) <= 0).isPresent()) {
            return true;
        }
        boolean present = isPresentFor(() -> provider.stop(pod.uid(), grace));
        graceGiven = Optional.of(grace).filter(_ -> present);
        return present;
    }

    private Duration grace() {
        Duration own = desired().pod().grace();
        return Times.min(own, pod.ending().map(PodTermination::grace).orElse(own));
    }

    /** When {@code activeDeadlineSeconds} is up. After a restart the provider speaks first, as the pod may have ended in time. */
    private Optional<Instant> deadline() {
        boolean unobserved =
                stage == Stage.LISTED || (context.isBuiltIn() && pod.reported().isEmpty());
        return Optional.ofNullable(status().getStartTime())
                .filter(_ -> !unobserved && !pod.isLeaving() && !pod.hasStopped())
                .flatMap(started -> PodTermination.deadline(desired().pod(), Times.parse(started)));
    }

    /** When to give up waiting for the pod to stop. A built-in provider always reports in the end. */
    private Optional<Instant> overtime() {
        return leavingSince
                .filter(_ -> !context.isBuiltIn())
                .map(since -> since.plus(grace()).plus(OVERTIME));
    }

    /** Makes the call, and returns false if the provider says that the pod is absent. */
    private static boolean isPresentFor(Job.Work call) throws IOException, InterruptedException {
        try {
            call.run();
            return true;
        } catch (IOException e) {
            if (is(e, ProviderException.Kind.ABSENT)) {
                return false;
            }
            throw e;
        }
    }

    private static boolean is(IOException failure, ProviderException.Kind kind) {
        return failure instanceof ProviderException known && known.kind() == kind;
    }
}
