package io.nodeplane.bench.compare;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.partitioningBy;

import io.nodeplane.bench.report.Results;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.node.NodeCluster;
import io.nodeplane.lab.node.Rack;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;

/** Runs the planned trials. The cluster only grows, so each Service is created once. */
final class Schedule {
    /** Up to this size, Services are created through the API server. */
    private final int mostThroughApi;

    private final Results.Setting setting;
    private final Method method;
    private final Journal journal;
    private final ControlPlane plane;

    Schedule(Results.Setting setting, Method method, Journal journal, ControlPlane plane, int mostThroughApi) {
        this.mostThroughApi = mostThroughApi;
        this.setting = setting;
        this.method = method;
        this.journal = journal;
        this.plane = plane;
    }

    void run(List<Subject> planned) {
        // First, because the controller manager that nodes need would rewrite the workload's slices.
        nodes(planned.stream()
                .filter(subject -> subject.mode().equals(Subject.NODE))
                .toList());
        Map<Boolean, List<Subject>> byStandIn = planned.stream()
                .filter(subject -> !subject.mode().equals(Subject.NODE))
                .collect(partitioningBy(subject -> subject.tools().equals(Subject.STAND_IN)));
        // While the real API server is empty, and so next to idle.
        for (Subject subject : requireNonNull(byStandIn.get(true))) {
            Optional<Duration> storm = Optional.of(method.storm()).filter(_ -> subject.size() > setting.services());
            journal.attempt(subject.toString(), () -> CommitTrial.run(subject, method, journal, storm));
        }
        proxies(requireNonNull(byStandIn.get(false)));
    }

    private void nodes(List<Subject> subjects) {
        if (subjects.isEmpty()) {
            return;
        }
        journal.say("Starting the controllers and making the images");
        try (NodeCluster cluster = new NodeCluster()) {
            Rack rack = new Rack();
            for (Subject subject : subjects) {
                NodeTrial trial = new NodeTrial(subject, method, journal, cluster, rack);
                journal.attempt(subject.toString(), trial::oneByOne);
                journal.attempt("The same back to back, on a real disk", trial::backToBack);
                journal.attempt("Many pods at once", trial::allAtOnce);
            }
        }
    }

    private void proxies(List<Subject> subjects) {
        try (Api api = new Api(plane);
                HostTrials host = new HostTrials(plane, api, method, journal)) {
            api.createNode(Bed.address(0));
            int created = 0;
            for (int size : new TreeSet<>(subjects.stream().map(Subject::size).toList())) {
                grow(api, created, size);
                created = size;
                trials(
                        subjects.stream()
                                .filter(subject -> subject.size() == size)
                                .toList(),
                        api,
                        host);
            }
        }
    }

    private void grow(Api api, int from, int to) {
        journal.say("Growing the cluster to " + to + " Services");
        if (to > mostThroughApi) {
            journal.note(
                    "Services beyond the first " + from + " were put into etcd as JSON. The API server reads that more"
                            + " slowly than its own format, which adds to a cold start; --scale-through-api avoids it.");
            EtcdLoader.create(api, from, to);
        } else {
            api.create(from, to);
        }
    }

    private void trials(List<Subject> ofOneSize, Api api, HostTrials host) {
        List<Subject> small = ofOneSize.stream()
                .filter(subject -> !subject.mode().equals("ipvs") && subject.size() == setting.baseline())
                .toList();
        if (!small.isEmpty()) {
            journal.attempt("Memory of each proxy at " + setting.baseline() + " Services", () -> host.small(small));
        }
        for (Subject subject : ofOneSize) {
            if (subject.mode().equals("ipvs")) {
                journal.attempt(subject.toString(), () -> IpvsTrial.run(subject, method, journal, api));
            } else if (subject.size() >= setting.services()) {
                journal.attempt(subject.toString(), () -> host.full(subject));
            }
        }
    }
}
