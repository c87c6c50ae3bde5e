package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Metric;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.ControlPlane;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The trials on this kernel: iptables mode and nftables mode. */
final class HostTrials implements AutoCloseable {
    private final ControlPlane plane;
    private final Api api;
    private final Method method;
    private final Journal journal;

    /** The small cluster's nodes keep their rules, so that their connect time can be taken beside the large one's. */
    private final List<Bed> smallBeds = new ArrayList<>();

    private final Map<Subject, ConnectTime> baselines = new HashMap<>();

    HostTrials(ControlPlane plane, Api api, Method method, Journal journal) {
        this.plane = plane;
        this.api = api;
        this.method = method;
        this.journal = journal;
    }

    /** Only memory is read, so they all settle at once. */
    void small(List<Subject> subjects) {
        List<ProxyTrial> trials = new ArrayList<>();
        List<CompletableFuture<List<Figure>>> memory = new ArrayList<>();
        try {
            for (Subject subject : subjects) {
                smallBeds.add(new Bed(1 + smallBeds.size()));
                trials.add(launch(subject, smallBeds.getLast(), ProxyTrial.command(subject, plane)));
                requireStart(trials.getLast());
                memory.add(trials.getLast().settledMemory());
            }
            for (int i = 0; i < subjects.size(); i++) {
                if (!subjects.get(i).upstream()) {
                    baselines.put(subjects.get(i).at(0), trials.get(i).worstPlaced());
                }
            }
            memory.forEach(figures -> figures.join().forEach(journal));
        } finally {
            trials.forEach(ProxyTrial::close);
        }
    }

    void full(Subject subject) {
        api.warmUp();
        if (!subject.upstream() && subject.mode().equals("nftables")) {
            journal.accept(Figure.reading(subject, Metric.LIST, Api.secondsToList()));
        }
        try (Bed bed = new Bed(0)) {
            if (startsInTime(subject, bed)) {
                restart(subject, bed);
                return;
            }
        }
        if (subject.upstream()
                && subject.mode().equals("iptables")
                && subject.tools().equals("nft")) {
            withHeadStart(subject);
        }
    }

    @Override
    public void close() {
        smallBeds.forEach(Bed::close);
    }

    private boolean startsInTime(Subject subject, Bed bed) {
        try (ProxyTrial trial = launch(subject, bed, ProxyTrial.command(subject, plane))) {
            boolean started = trial.coldStart();
            if (started) {
                afterStart(subject, trial, () -> {});
            }
            return started;
        }
    }

    private void restart(Subject subject, Bed bed) {
        Workload.Pods next = bed.fromClient(dialer -> dialer.reach(0)).pods().next();
        api.replacement(next).run();
        try (ProxyTrial trial = launch(subject, bed, ProxyTrial.command(subject, plane))) {
            trial.restart(next);
        }
    }

    private void withHeadStart(Subject subject) {
        journal.note("kube-proxy's start on nft tools was capped. For its other figures there it was started again, and"
                + " its first rules were loaded for it as whole tables. All that is timed ran on the real tools.");
        HeadStart headStart = new HeadStart();
        try (Bed bed = new Bed(0);
                ProxyTrial trial = launch(subject, bed, headStart.around(ProxyTrial.command(subject, plane)))) {
            requireStart(trial);
            afterStart(subject, trial, headStart::end);
        }
    }

    private void afterStart(Subject subject, ProxyTrial trial, Runnable beforeTimedChanges) {
        CompletableFuture<List<Figure>> memory = trial.settledMemory();
        // Connections pass the proxy's process by, so they do not disturb its settling.
        trial.connectTime(Optional.ofNullable(baselines.get(subject.at(0))));
        memory.join().forEach(journal);
        trial.firstChange();
        beforeTimedChanges.run();
        if (trial.loneChanges()) {
            trial.streamOfChanges();
        }
        trial.peakMemory();
        if (!subject.upstream() && subject.mode().equals("iptables")) {
            trial.floor();
        } else if (!subject.upstream()) {
            trial.stop();
        }
    }

    private void requireStart(ProxyTrial trial) {
        if (trial.awaitEveryService(method.changeCap()).capped()) {
            throw new IllegalStateException(
                    "a proxy did not start within " + method.changeCap().toSeconds() + " s");
        }
    }

    private ProxyTrial launch(Subject subject, Bed bed, List<String> command) {
        return new ProxyTrial(subject, method, journal, api, bed, command);
    }
}
