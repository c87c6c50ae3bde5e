package io.nodeplane.bench.report;

import static java.util.Comparator.comparingDouble;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The speed targets of nftables mode. The peer of each row is whichever of kube-proxy's modes has done best in it. */
final class NftablesGoals {
    private static final Target NO_MORE = new Target.Within(1);
    private static final List<Metric> COMMITS =
            List.of(Metric.COMMIT_REPLACED, Metric.COMMIT_SCALED, Metric.COMMIT_ADDED);

    private final Results results;
    private final Results.Setting setting;
    private final List<Row> rows = new ArrayList<>();

    private NftablesGoals(Results results) {
        this.results = results;
        this.setting = results.setting();
    }

    static List<Row> rows(Results results) {
        NftablesGoals goals = new NftablesGoals(results);
        Subject ours = new Subject(false, "nftables", "nft", results.setting().services());
        if (results.planned().contains(ours)) {
            goals.besideUpstream(ours);
        }
        results.planned().stream()
                .filter(subject -> subject.tools().equals(Subject.STAND_IN))
                .forEach(goals::commits);
        results.planned().stream()
                .filter(subject -> subject.size() > ours.size() && subject.equals(ours.at(subject.size())))
                .forEach(goals::atScale);
        return goals.rows;
    }

    private void besideUpstream(Subject ours) {
        Predicate<Subject> any = peer -> !peer.mode().equals("ipvs");
        best("API write's return to packet", ours, Metric.AFTER_WRITE, any, new Target.Better(100, "sooner"));
        best("change to packet, median", ours, Metric.CHANGE, any, new Target.None("sooner"));
        best(
                "change to packet, p99 at %d a second".formatted(setting.rate()),
                ours,
                Metric.STREAM_P99,
                any,
                new Target.None("sooner"));
        best("CPU per change", ours, Metric.CHANGE_CPU, any, new Target.Better(100, "less"));
        best("cold start", ours, Metric.COLD_START, any, new Target.Better(2, "sooner"));
        best("restart", ours, Metric.RESTART, any, new Target.Better(3, "sooner"));
        best("worst connect time", ours, Metric.CONNECT, peer -> peer.mode().equals("nftables"), NO_MORE);
        rows.add(new Row(
                "The same, against a small cluster",
                results.find(ours, Metric.CONNECT),
                "ours at " + Goals.services(setting.baseline()),
                results.find(ours, Metric.BASELINE_CONNECT),
                new Target.Within(1.2)));
        best("memory, settled", ours, Metric.SETTLED_MEMORY, any, new Target.None("less"));
        best("the private part of that", ours, Metric.PRIVATE_MEMORY, any, new Target.None("less"));
        limit(ours, Metric.SETTLED_MEMORY, 100);
        limit(ours.at(setting.baseline()), Metric.SETTLED_MEMORY, 80);
    }

    private void atScale(Subject ours) {
        Optional<Figure> floor = results.find(ours, Metric.LIST)
                .flatMap(list -> results.find(ours, Metric.KERNEL_LOAD)
                        .map(kernel -> Figure.reading(ours, Metric.COLD_START, list.value() + kernel.value())));
        rows.add(new Row(
                titleOf(ours, Metric.COLD_START),
                results.find(ours, Metric.COLD_START),
                "the kernel and the API server alone",
                floor,
                new Target.Within(1.5)));
        limit(ours, Metric.SETTLED_MEMORY, 200);
    }

    private void commits(Subject ours) {
        if (ours.size() == setting.services()) {
            COMMITS.forEach(metric -> limit(ours, metric, 2));
            Stream.of(Metric.COMMIT_LARGE, Metric.COMMIT_LARGE_LOCAL, Metric.COMMIT_LARGE_AFFINITY)
                    .forEach(metric -> limit(ours, metric, 50));
        } else if (ours.size() > setting.services()) {
            COMMITS.forEach(metric -> rows.add(new Row(
                    titleOf(ours, metric),
                    results.find(ours, metric),
                    "ours at " + Goals.services(setting.baseline()),
                    results.find(ours.at(setting.baseline()), metric),
                    new Target.Within(1.5))));
            limit(ours, Metric.STORM_P99, 50);
            limit(ours, Metric.STORM_CPU, 100);
        }
    }

    private void best(String measure, Subject ours, Metric metric, Predicate<Subject> eligible, Target target) {
        Optional<Figure> best = results.figures().stream()
                .filter(figure -> figure.metric() == metric
                        && figure.subject().upstream()
                        && figure.subject().size() == ours.size()
                        && eligible.test(figure.subject()))
                .min(comparingDouble(Figure::value));
        String against = best.map(figure -> figure.subject().withoutSize()).orElse("kube-proxy");
        rows.add(new Row("nftables: " + measure, results.find(ours, metric), against, best, target));
    }

    private void limit(Subject ours, Metric metric, double limit) {
        rows.add(new Row(
                titleOf(ours, metric),
                results.find(ours, metric),
                "a fixed limit",
                Optional.of(Figure.reading(ours, metric, limit)),
                NO_MORE));
    }

    private String titleOf(Subject ours, Metric metric) {
        return "nftables" + (ours.size() == setting.services() ? "" : " at " + Goals.services(ours.size())) + ": "
                + metric.title;
    }
}
