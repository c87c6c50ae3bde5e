package io.nodeplane.lab.soak;

import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Prints progress as it happens, and keeps the figures for the end. */
final class Report {
    private static final int MOST_VIOLATIONS_SHOWN = 20;

    private final long start = System.nanoTime();
    private final Map<String, Long> counts = new TreeMap<>();
    private final Map<String, List<Duration>> recoveries = new TreeMap<>();
    private final List<String> remarks = new ArrayList<>();
    private final List<String> violations = new ArrayList<>();

    /** With the time of day too, by which a line can be found in the proxy's log. */
    void progress(String text) {
        System.out.printf(
                "%tT %5d s  %s%n",
                LocalTime.now(ZoneOffset.UTC), Patience.since(start).toSeconds(), text);
    }

    synchronized void count(String what) {
        add(what, 1);
    }

    synchronized void add(String what, long amount) {
        counts.merge(what, amount, Long::sum);
    }

    synchronized void fault(String name, Duration recovery) {
        recoveries.computeIfAbsent(name, _ -> new ArrayList<>()).add(recovery);
        progress("  recovered in " + recovery.toMillis() + " ms");
    }

    synchronized void remark(String line) {
        remarks.add(line);
    }

    synchronized void violation(String what) {
        violations.add(what);
        if (violations.size() <= MOST_VIOLATIONS_SHOWN) {
            progress("FAILED: " + what);
        }
    }

    synchronized boolean passed() {
        return violations.isEmpty();
    }

    synchronized void print(String title) {
        System.out.printf("%n%s, %d s%n%n", title, Patience.since(start).toSeconds());
        counts.forEach((what, count) -> System.out.printf("%-52s %8d%n", what, count));
        System.out.printf("%n%-34s %8s %12s %12s%n", "Fault and recovery", "Times", "Median ms", "Longest ms");
        recoveries.forEach((name, times) -> {
            List<Long> sorted = times.stream().map(Duration::toMillis).sorted().toList();
            System.out.printf(
                    "%-34s %8d %12d %12d%n", name, sorted.size(), sorted.get(sorted.size() / 2), sorted.getLast());
        });
        System.out.println();
        remarks.forEach(System.out::println);
        violations.stream()
                .limit(MOST_VIOLATIONS_SHOWN)
                .forEach(what ->
                        System.out.println("FAILED: " + what.lines().findFirst().orElse("")));
        System.out.println(passed() ? "The soak passed" : "The soak FAILED, with " + violations.size() + " violations");
    }
}
