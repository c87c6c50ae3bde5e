package io.nodeplane.cri.probe;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Probe;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.task.Loop;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Repeats one probe of one container attempt, and counts its results against the thresholds. */
final class Prober {

    /** The kinds of probe, spelt as in Events. */
    enum Kind {
        STARTUP("Startup"),
        LIVENESS("Liveness"),
        READINESS("Readiness");

        private final String title;

        Kind(String title) {
            this.title = title;
        }

        @Nullable
        Probe of(Container container) {
            return switch (this) {
                case STARTUP -> container.getStartupProbe();
                case LIVENESS -> container.getLivenessProbe();
                case READINESS -> container.getReadinessProbe();
            };
        }
    }

    /** What is probed, and who hears of it. The listener must not block. */
    record Subject(
            ProbeTarget target,
            ProbeMetrics.Owner owner,
            Instant started,
            AgentEvents.About events,
            Runnable listener) {}

    private final HandlerRunner handlers;
    private final InstantSource clock;
    private final Kind kind;
    private final Probe probe;
    private final Subject subject;
    private final Loop loop;
    private int successes;
    private int failures;
    private volatile boolean stopped;
    private volatile Optional<Boolean> verdict = Optional.empty();

    Prober(HandlerRunner handlers, Kind kind, Probe probe, Subject subject, InstantSource clock) {
        this.clock = clock;
        this.handlers = handlers;
        this.kind = kind;
        this.probe = probe;
        this.subject = subject;
        this.loop = new Loop("probe container " + subject.target().spec().getName(), this::step);
    }

    void start() {
        loop.start();
    }

    /** Stops probing, and keeps the last result. */
    void stop() {
        stopped = true;
        loop.stop();
    }

    /** Stops probing a container that has ended, and drops its series. */
    synchronized void close() {
        stop();
        handlers.metrics().forget(subject.owner(), kind.title);
    }

    Optional<Boolean> verdict() {
        return verdict;
    }

    private Duration step() throws InterruptedException {
        Instant begun = clock.instant();
        Instant first = subject.started().plusSeconds(requireNonNullElse(probe.getInitialDelaySeconds(), 0));
        if (begun.isBefore(first)) {
            return Duration.between(begun, first);
        }
        HandlerRunner.Result result = handlers.probe(probe, subject.target());
        synchronized (this) {
            if (!stopped) {
                handlers.metrics().count(subject.owner(), kind.title, result, Duration.between(begun, clock.instant()));
                count(result);
            }
        }
        return Duration.ofSeconds(probe.getPeriodSeconds()).minus(Duration.between(begun, clock.instant()));
    }

    private void count(HandlerRunner.Result result) {
        switch (result) {
            case HandlerRunner.Result.Errored(String why) ->
                subject.events()
                        .warning("Unhealthy", kind.title + " probe errored and resulted in unknown state: " + why);
            case HandlerRunner.Result.Passed(Optional<String> warning) -> {
                warning.ifPresent(
                        why -> subject.events().warning("ProbeWarning", kind.title + " probe warning: " + why));
                failures = 0;
                successes = Math.min(successes + 1, probe.getSuccessThreshold());
                if (successes == probe.getSuccessThreshold()) {
                    decide(true);
                }
            }
            case HandlerRunner.Result.Failed(String why) -> {
                subject.events().warning("Unhealthy", kind.title + " probe failed: " + why);
                successes = 0;
                failures = Math.min(failures + 1, probe.getFailureThreshold());
                if (failures == probe.getFailureThreshold()) {
                    decide(false);
                }
            }
        }
    }

    private void decide(boolean healthy) {
        if (kind == Kind.STARTUP || (kind == Kind.LIVENESS && !healthy)) {
            stop();
        }
        if (!verdict.equals(Optional.of(healthy))) {
            verdict = Optional.of(healthy);
            subject.listener().run();
        }
    }
}
