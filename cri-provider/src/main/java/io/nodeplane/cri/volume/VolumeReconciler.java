package io.nodeplane.cri.volume;

import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sets up one of a pod's volumes and keeps it current. It has a thread of its own, so a slow volume holds up no other. */
final class VolumeReconciler {
    private static final Logger log = LoggerFactory.getLogger(VolumeReconciler.class);
    private static final Backoff RETRIES = new Backoff(Duration.ofMillis(200), Duration.ofSeconds(30));

    /** The API server authorizes a new pod's token a moment late, so this many quick failures cause no Event. */
    private static final int QUIET_FAILURES = 2;

    private static final Duration QUICK = Duration.ofSeconds(5);

    private final PodVolumes.Context context;
    private final Volume volume;
    private final Optional<String> claim;
    private final Lock setUpLock;
    private final StorageMetrics.Tracker metrics;
    private final Loop loop;
    private final Loop measuring;
    private volatile Optional<VolumePlugin.Mounter> mounter = Optional.empty();
    private volatile Optional<MountedVolume> mounted = Optional.empty();
    private volatile Optional<PendingReason> obstacle = Optional.empty();
    private volatile Optional<MeasuredVolume> measured = Optional.empty();
    private int failures;

    /** The lock is shared by the pod's volumes that name one claim. */
    VolumeReconciler(PodVolumes.Context context, Volume volume, Lock setUpLock) {
        NodePod pod = context.pod().get();
        this.context = context;
        this.volume = volume;
        this.claim = Claim.nameBehind(pod, volume);
        this.setUpLock = setUpLock;
        this.metrics = context.plugins().metrics().track();
        this.loop = new Loop("set up the volume " + volume.getName() + " of pod " + pod, this::reconcile);
        this.measuring = new Loop("measure the volume " + volume.getName() + " of pod " + pod, this::measure);
    }

    /** Whether it is on a disk or a server of its own. */
    boolean isStorage() {
        return claim.isPresent() || volume.getCsi() != null || volume.getNfs() != null;
    }

    void start() {
        loop.start();
    }

    void wake() {
        loop.wake();
    }

    /** Nothing is written after this returns. A driver's call that is under way is awaited. */
    void close() throws InterruptedException {
        loop.abort();
        measuring.abort();
        metrics.close();
    }

    Optional<MountedVolume> mounted() {
        return mounted;
    }

    /** Why the volume will never be ready, or current. */
    Optional<PendingReason> obstacle() {
        return obstacle;
    }

    Optional<MeasuredVolume> measured() {
        return measured;
    }

    private Duration reconcile() throws InterruptedException {
        Instant began = context.clock().instant();
        try {
            NodePod pod = context.pod().get();
            if (mounter.isEmpty()) {
                setUp(pod);
            }
            Duration pause = mounter.orElseThrow().resync(pod);
            failures = 0;
            report(Optional.empty());
            return pause;
        } catch (AdmissionFailure refusal) {
            report(Optional.of(PendingReason.of(refusal)));
        } catch (RuntimeException e) {
            report(Optional.of(PendingReason.ofBug("volume " + volume.getName() + ": " + Failures.describe(e))));
        } catch (IOException e) {
            report(Optional.empty());
            boolean quiet = failures < QUIET_FAILURES
                    && began.plus(QUICK).isAfter(context.clock().instant());
            if (!quiet && !Thread.currentThread().isInterrupted()) {
                context.events()
                        .warning(
                                "FailedMount",
                                "MountVolume.SetUp failed for volume \"" + volume.getName() + "\" : "
                                        + Failures.describe(e));
            }
        }
        return RETRIES.after(++failures);
    }

    private void setUp(NodePod pod) throws IOException, InterruptedException {
        setUpLock.lockInterruptibly();
        try {
            mount(context.plugins().specOf(pod, volume, context.configData()));
        } finally {
            setUpLock.unlock();
        }
        context.listener().run();
        if (isStorage()) {
            measuring.start();
        }
    }

    private void mount(VolumeSpec spec) throws IOException, InterruptedException {
        Instant began = context.clock().instant();
        try {
            VolumePlugin.Mounter next = context.plugins().mounterFor(spec);
            MountedVolume ready = next.setUp();
            mounter = Optional.of(next);
            mounted = Optional.of(VolumeSpec.asksForReadOnly(volume) ? ready.asReadOnly() : ready);
        } finally {
            metrics.triedToMount(
                    VolumePlugins.pluginNameOf(spec),
                    mounted.isPresent(),
                    Duration.between(began, context.clock().instant()));
        }
    }

    private void report(Optional<PendingReason> next) {
        if (!next.equals(obstacle)) {
            obstacle = next;
            context.listener().run();
        }
    }

    private Duration measure() throws InterruptedException {
        try {
            measured = mounter.orElseThrow()
                    .measure()
                    .map(usage -> new MeasuredVolume(
                            volume.getName(), claim, context.clock().instant(), usage));
        } catch (IOException e) {
            log.debug(
                    "Cannot measure the volume {} of pod {}: {}",
                    volume.getName(),
                    context.pod().get(),
                    Failures.describe(e));
        }
        return context.statsPeriod();
    }
}
