package io.nodeplane.cri.shutdown;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.worker.PodWorker;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stops the pods when the machine shuts down, one group after another, from the lowest priority upwards. */
public final class GracefulShutdown {
    private static final Logger log = LoggerFactory.getLogger(GracefulShutdown.class);
    private static final Duration POLL = Duration.ofMillis(100);

    /** The pods' last status is written in the background. */
    private static final Duration TO_REPORT = Duration.ofSeconds(1);

    private final List<AgentSettings.ShutdownGroup> groups;
    private final Supplier<List<PodWorker>> pods;
    private final AgentEvents.About events;
    private final Runnable onChange;
    private final InstantSource clock;
    private volatile boolean underWay;

    /** The listener hears when a shutdown begins or is called off, and must not block. */
    public GracefulShutdown(
            List<AgentSettings.ShutdownGroup> groups,
            Supplier<List<PodWorker>> pods,
            AgentEvents.About events,
            Runnable onChange,
            InstantSource clock) {
        this.groups = groups;
        this.pods = pods;
        this.events = events;
        this.onChange = onChange;
        this.clock = clock;
    }

    public void start() {
        new Loop("have logind announce a shutdown", () -> Job.isolate(this::follow)).start();
    }

    public boolean isUnderWay() {
        return underWay;
    }

    /** Sees one shutdown through, and returns if it is called off. */
    private Duration follow() throws IOException, InterruptedException {
        try (Logind.Session signals = Logind.listen()) {
            var _ = signals.nextLine();
            if (Logind.isShuttingDown()) {
                stopPods();
            } else {
                announce(false);
                Logind.allowDelayOf(
                        groups.stream().map(AgentSettings.ShutdownGroup::grace).reduce(Duration.ZERO, Duration::plus));
                try (Logind.Session _ = Logind.inhibit()) {
                    await(true, signals);
                    stopPods();
                }
            }
            await(false, signals);
            return Duration.ZERO;
        }
    }

    private static void await(boolean shuttingDown, Logind.Session signals) throws IOException {
        while (Logind.isShuttingDown() != shuttingDown) {
            var _ = signals.nextLine();
        }
    }

    private void stopPods() throws InterruptedException {
        announce(true);
        for (AgentSettings.ShutdownGroup group : groups) {
            Instant end = clock.instant().plus(group.grace());
            List<PodWorker> members = pods.get().stream()
                    .filter(worker -> groupOf(worker.report().pod()).equals(group))
                    .toList();
            members.forEach(worker -> worker.end(PodTermination.atShutdown(group.grace())));
            while (members.stream().anyMatch(PodWorker::holdsVolumes)
                    && clock.instant().isBefore(end)) {
                Thread.sleep(POLL);
            }
        }
        Thread.sleep(TO_REPORT);
        log.info("The pods have had their time; letting the machine shut down");
    }

    private AgentSettings.ShutdownGroup groupOf(NodePod pod) {
        return groups.reversed().stream()
                .filter(group -> group.priority() <= pod.priority())
                .findFirst()
                .orElse(groups.getFirst());
    }

    private void announce(boolean shuttingDown) {
        if (underWay != shuttingDown) {
            underWay = shuttingDown;
            events.normal(
                    "Shutdown",
                    shuttingDown
                            ? "Shutdown manager detected shutdown event"
                            : "Shutdown manager detected shutdown cancellation");
            onChange.run();
        }
    }
}
