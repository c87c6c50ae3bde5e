package io.nodeplane.bench.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.IntPredicate;

/** The project's speed targets, as rows. A row appears if the run planned our side of it. */
final class Goals {
    private static final List<String> TOOLS = List.of("nft", "legacy");
    private static final Target NO_MORE = new Target.Within(1);

    private final Results results;
    private final Results.Setting setting;
    private final List<Row> rows = new ArrayList<>();

    private Goals(Results results) {
        this.results = results;
        this.setting = results.setting();
    }

    static List<Row> rows(Results results) {
        Goals goals = new Goals(results);
        goals.changes();
        goals.ipvs();
        goals.costs();
        goals.memory();
        goals.node();
        goals.rows.addAll(NftablesGoals.rows(results));
        goals.scaling();
        return List.copyOf(goals.rows);
    }

    private void changes() {
        Subject nft = iptables("nft");
        upstream("Change to packet, median, nft tools", nft, Metric.CHANGE, sooner(8));
        add(
                "The same, against its floor",
                nft,
                Metric.CHANGE,
                "bare iptables-restore",
                results.find(nft, Metric.FLOOR),
                new Target.Within(1.3));
        upstream("Change to packet, median, legacy tools", iptables("legacy"), Metric.CHANGE, sooner(3.5));
    }

    private void ipvs() {
        for (Subject ours : planned("ipvs", size -> size == setting.ipvsServices())) {
            String where = services(ours.size()) + (setting.guest() ? ", guest kernel" : "");
            upstream("Change, IPVS, " + where, ours, Metric.CHANGE, sooner(100));
            add(
                    "The same, against a small cluster",
                    ours,
                    Metric.CHANGE,
                    oursAt(setting.baseline()),
                    results.find(ours.at(setting.baseline()), Metric.CHANGE),
                    new Target.Within(2));
        }
    }

    private void costs() {
        for (String tools : TOOLS) {
            upstream(
                    "Change to packet, p99 at %d a second, %s tools".formatted(setting.rate(), tools),
                    iptables(tools),
                    Metric.STREAM_P99,
                    sooner(5));
        }
        upstream("CPU per change, nft tools", iptables("nft"), Metric.CHANGE_CPU, less(8));
        upstream("Cold start, nft tools", iptables("nft"), Metric.COLD_START, sooner(100));
        upstream("Cold start, legacy tools", iptables("legacy"), Metric.COLD_START, sooner(1.5));
        upstream("Restart, legacy tools", iptables("legacy"), Metric.RESTART, sooner(3));
        for (String tools : TOOLS) {
            String measure = "Worst connect time, " + tools + " tools";
            Subject ours = iptables(tools);
            upstream(measure, ours, Metric.CONNECT, new Target.None("sooner"));
            add(
                    "The same, against a small cluster",
                    ours,
                    Metric.CONNECT,
                    oursAt(setting.baseline()),
                    results.find(ours, Metric.BASELINE_CONNECT),
                    new Target.Within(1.2));
        }
    }

    private void memory() {
        for (String tools : TOOLS) {
            Subject ours = iptables(tools);
            upstream("Memory, settled, " + tools + " tools", ours, Metric.SETTLED_MEMORY, less(2));
            upstream("Memory, peak, " + tools + " tools", ours, Metric.PEAK_MEMORY, NO_MORE);
            upstream(
                    "Memory at %s, %s tools".formatted(services(setting.baseline()), tools),
                    ours.at(setting.baseline()),
                    Metric.SETTLED_MEMORY,
                    new Target.Within(1.75));
        }
    }

    private void node() {
        for (Subject ours : planned(Subject.NODE, _ -> true)) {
            upstream("Pod created to Ready, median of " + ours.size(), ours, Metric.POD_READY, sooner(2.5));
            floor(ours, Metric.POD_READY, Metric.POD_FLOOR);
            upstream("Pod created to Ready, back to back on a real disk", ours, Metric.BACK_TO_BACK_READY, sooner(2.5));
            floor(ours, Metric.BACK_TO_BACK_READY, Metric.BACK_TO_BACK_FLOOR);
            upstream("100 pods at once, until all are Ready", ours, Metric.BURST_READY, sooner(1.5));
            floor(ours, Metric.BURST_READY, Metric.BURST_FLOOR);
            upstream("CPU for those", ours, Metric.BURST_CPU, less(2));
            upstream("Pod with a CSI volume created to Ready", ours, Metric.CSI_POD_READY, sooner(2));
            upstream("Memory with " + ours.size() + " pods", ours, Metric.SETTLED_MEMORY, NO_MORE);
            upstream("Idle CPU with " + ours.size() + " pods", ours, Metric.IDLE_CPU, less(4));
            upstream("Idle CPU with 110 probed pods", ours, Metric.FULL_IDLE_CPU, less(2));
        }
    }

    private void floor(Subject ours, Metric metric, Metric floor) {
        add(
                "The same, against its floor",
                ours,
                metric,
                "the CRI calls alone",
                results.find(ours, floor),
                new Target.Within(1.15));
    }

    private void scaling() {
        for (Subject large : planned("iptables", size -> size > setting.services())) {
            Subject usual = large.at(setting.services());
            String at = "At " + services(large.size()) + ": ";
            for (Metric metric : List.of(Metric.COLD_START, Metric.SETTLED_MEMORY, Metric.PEAK_MEMORY)) {
                add(
                        at + metric.title,
                        large,
                        metric,
                        oursAt(usual.size()),
                        results.find(usual, metric),
                        new Target.None("less"));
            }
            rows.add(new Row(
                    at + "one change minus its floor",
                    ownShare(large),
                    oursAt(usual.size()),
                    ownShare(usual),
                    new Target.None("less")));
        }
    }

    private Optional<Figure> ownShare(Subject subject) {
        return results.find(subject, Metric.CHANGE)
                .flatMap(change -> results.find(subject, Metric.FLOOR)
                        .map(floor -> Figure.reading(subject, Metric.CHANGE, change.value() - floor.value())
                                .cappedIf(change.capped())));
    }

    private void upstream(String measure, Subject ours, Metric metric, Target target) {
        add(measure, ours, metric, ours.asUpstream().program(), results.find(ours.asUpstream(), metric), target);
    }

    private void add(
            String measure, Subject ours, Metric metric, String against, Optional<Figure> other, Target target) {
        if (results.planned().contains(ours)) {
            rows.add(new Row(measure, results.find(ours, metric), against, other, target));
        }
    }

    private List<Subject> planned(String mode, IntPredicate size) {
        return results.planned().stream()
                .filter(subject -> !subject.upstream() && subject.mode().equals(mode) && size.test(subject.size()))
                .toList();
    }

    private Subject iptables(String tools) {
        return new Subject(false, "iptables", tools, setting.services());
    }

    static String services(int count) {
        return String.format(Locale.ROOT, "%,d Services", count);
    }

    private static String oursAt(int size) {
        return "ours at " + services(size);
    }

    private static Target sooner(double times) {
        return new Target.Better(times, "sooner");
    }

    private static Target less(double times) {
        return new Target.Better(times, "less");
    }
}
