package io.nodeplane.agent.server;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.nodeplane.agent.cri.ContainerAttempt;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.log.LogQuery;
import io.nodeplane.agent.log.LogReader;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.log.LogWatcher;
import io.nodeplane.agent.plan.ContainerView;
import io.nodeplane.agent.pod.PodReport;
import io.nodeplane.agent.pod.PodWorker;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** {@code kubectl logs}. */
record LogRoute(PodFolders folders, LogRotation.Guard guard, LogWatcher watcher, InstantSource clock) {
    private static final Duration POLL_WITHOUT_INOTIFY = Duration.ofMillis(500);
    private static final Map<String, String> WAITING_IN_WORDS =
            Map.of("ErrImagePull", "image can't be pulled", "ImagePullBackOff", "trying and failing to pull image");

    void serve(Exchange exchange, PodWorker worker, String container) throws IOException, InterruptedException {
        PodReport report = worker.report();
        if (report.pod().container(container).isEmpty()) {
            throw new HttpError(
                    404,
                    "container \"" + container + "\" not found in pod \""
                            + report.pod().name() + '"');
        }
        if (!exchange.parameters("stream").stream().allMatch("All"::equals)) {
            throw new HttpError(400, "this node's agent does not support splitting the streams");
        }
        LogQuery query = new LogQuery(
                exchange.flag("timestamps"),
                since(exchange),
                exchange.number("tailLines", 0),
                exchange.number("limitBytes", 1).orElse(Long.MAX_VALUE));
        ContainerAttempt attempt = choose(report, container, exchange.flag("previous"));
        OutputStream out = exchange.stream();
        if (exchange.flag("follow")) {
            follow(exchange, worker, attempt, query, out);
        } else {
            new LogReader(folders.log(report.pod(), container, attempt.number()), guard).copy(query, out);
        }
        out.close();
    }

    /** Sleeps until the log grows, the container ends or the client goes. */
    private void follow(Exchange exchange, PodWorker worker, ContainerAttempt attempt, LogQuery query, OutputStream out)
            throws IOException, InterruptedException {
        Path log = folders.log(worker.report().pod(), attempt.name(), attempt.number());
        Semaphore changes = new Semaphore(0);
        Runnable wake = changes::release;
        exchange.channel().closeFuture().addListener(_ -> wake.run());
        Runnable leavePod = worker.subscribe(wake);
        Optional<Runnable> leaveFolder = watch(log, wake);
        Duration longestSleep = leaveFolder.isPresent() ? Loop.WHEN_WOKEN : POLL_WITHOUT_INOTIFY;
        try {
            new LogReader(log, guard)
                    .follow(query, out, () -> exchange.channel().isActive() && mayBeRunning(worker, attempt), () -> {
                        var _ = changes.tryAcquire(longestSleep.toMillis(), TimeUnit.MILLISECONDS);
                        changes.drainPermits();
                    });
        } finally {
            leavePod.run();
            leaveFolder.ifPresent(Runnable::run);
        }
    }

    private Optional<Runnable> watch(Path log, Runnable listener) {
        try {
            return Optional.of(watcher.subscribe(log, listener));
        } catch (IOException _) {
            return Optional.empty();
        }
    }

    private static boolean mayBeRunning(PodWorker worker, ContainerAttempt attempt) {
        return worker.report().state().attempts().stream()
                .anyMatch(each -> each.id().equals(attempt.id()) && each.mayBeRunning());
    }

    /** While a container waits, its last attempt is both the current and the previous one. */
    private static ContainerAttempt choose(PodReport report, String container, boolean previous) throws HttpError {
        Optional<ContainerStatus> status = NodePod.statusOf(container, report.status());
        Optional<String> waiting = NodePod.waitingReason(container, report.status());
        Optional<String> id = previous
                ? status.map(ContainerStatus::getLastState)
                        .map(ContainerState::getTerminated)
                        .map(ContainerStateTerminated::getContainerID)
                : status.map(ContainerStatus::getContainerID);
        String subject =
                "container \"" + container + "\" in pod \"" + report.pod().name() + '"';
        String state = waiting.map(reason -> " is waiting to start: " + WAITING_IN_WORDS.getOrDefault(reason, reason))
                .orElse(" is not available");
        String complaint = previous ? "previous terminated " + subject + " not found" : subject + state;
        return report.state().attempts().stream()
                .filter(attempt -> attempt.id().equals(ContainerView.bareId(id.orElse(""))))
                .findFirst()
                .orElseThrow(() -> new HttpError(400, complaint));
    }

    private Instant since(Exchange exchange) throws HttpError {
        OptionalLong seconds = exchange.number("sinceSeconds", 1);
        if (seconds.isPresent()) {
            return clock.instant().minusSeconds(Math.min(seconds.getAsLong(), Integer.MAX_VALUE));
        }
        try {
            return exchange.parameters("sinceTime").stream()
                    .findFirst()
                    .map(Instant::parse)
                    .orElse(Instant.EPOCH);
        } catch (DateTimeParseException _) {
            throw new HttpError(400, "sinceTime must be a time such as 2026-01-02T15:04:05Z");
        }
    }
}
