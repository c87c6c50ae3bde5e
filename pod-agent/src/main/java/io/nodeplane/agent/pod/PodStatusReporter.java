package io.nodeplane.agent.pod;

import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.status.StatusCompletion;
import java.util.Optional;

/** Keeps one pod's status current, from the provider's reports and the agent's own decisions, and has it written. */
final class PodStatusReporter {
    private final ManagedPod pod;
    private final PodContext context;
    private final StatusPublisher publisher;
    private final Runnable onStopped;
    private volatile PodStatus status;
    private Optional<PendingReason> failure = Optional.empty();
    private Optional<PendingReason> announced = Optional.empty();
    private boolean over;
    private boolean begun;
    private boolean stopped;

    /** The listener hears when the provider has reported a terminal phase, and must not block. */
    PodStatusReporter(ManagedPod pod, PodContext context, Runnable onStopped) {
        this.pod = pod;
        this.context = context;
        this.onStopped = onStopped;
        this.publisher = new StatusPublisher(context.api(), pod.desired().pod(), context.clock());
        this.status = pod.desired().pod().status();
    }

    PodStatus status() {
        return status;
    }

    void stop() {
        publisher.stop();
    }

    /** Says how the calls to the provider went. Nothing is written before the first, which often brings a report. */
    synchronized void afterRound(Optional<PendingReason> nextFailure) {
        boolean first = !begun;
        begun = true;
        failure = nextFailure;
        if (first || !obstacle().equals(announced)) {
            refresh();
        }
        if (first) {
            publisher.start();
        }
    }

    /** The provider has nothing of the pod, and never will. */
    synchronized void markOver() {
        over = true;
        refresh();
    }

    synchronized void refresh() {
        DesiredPod desired = pod.desired();
        Optional<PodStatus> reported = pod.reported();
        boolean whole = context.isBuiltIn() && !over;
        if (!begun || desired.pod().containers().isEmpty() || (whole && reported.isEmpty())) {
            return;
        }
        PodStatus plain = whole ? reported.orElseThrow() : complete(desired, reported);
        Optional<PendingReason> obstacle = obstacle();
        status = obstacle.map(why -> why.shownIn(plain)).orElse(plain);
        if (!obstacle.equals(announced)) {
            announced = obstacle;
            obstacle.ifPresent(why -> context.events().about(desired.pod()).warning(why.reason(), why.message()));
        }
        boolean terminal = reported.filter(NodePod::isTerminal).isPresent();
        publisher.offer(desired.inApi(), status, over || (terminal && !pod.holdsVolumes()));
        if (terminal && !stopped) {
            stopped = true;
            onStopped.run();
        }
    }

    private Optional<PendingReason> obstacle() {
        return failure.or(() ->
                pod.hold().filter(_ -> !context.isBuiltIn() && pod.reported().isEmpty()));
    }

    private PodStatus complete(DesiredPod desired, Optional<PodStatus> reported) {
        return new StatusCompletion(
                        desired.pod(),
                        status,
                        context.inputs().hostIps().get(),
                        desired.gates(),
                        pod.ending(),
                        over,
                        context.clock().instant())
                .of(reported);
    }
}
