package io.nodeplane.daemon.command;

import static java.util.stream.Collectors.joining;

import io.nodeplane.core.mode.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Lays out lines for a terminal. */
final class TextFormat {
    private final List<String> lines = new ArrayList<>();

    List<String> lines() {
        return lines;
    }

    void line(String line) {
        lines.add(line);
    }

    /** Adds a blank line, and then the heading. */
    void heading(String heading) {
        lines.add("");
        lines.add(heading);
    }

    /** Adds a heading and its items, or nothing if there are no items. */
    void section(String heading, List<String> items) {
        if (!items.isEmpty()) {
            heading(heading);
            items.forEach(item -> lines.add("  " + item));
        }
    }

    /** Rows whose cells line up. */
    static List<String> table(List<List<String>> rows) {
        int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
        for (List<String> row : rows) {
            for (int i = 0; i < row.size() - 1; i++) {
                widths[i] = Math.max(widths[i], row.get(i).length() + 2);
            }
        }
        return rows.stream()
                .map(row -> IntStream.range(0, row.size())
                        .mapToObj(i -> row.get(i)
                                + " ".repeat(Math.max(0, widths[i] - row.get(i).length())))
                        .collect(joining())
                        .stripTrailing())
                .toList();
    }

    /** A row for each finding, and one for its fix. */
    static List<String> findings(List<Finding> findings) {
        List<List<String>> rows = new ArrayList<>();
        for (Finding finding : findings) {
            rows.add(List.of(finding.level().toString(), finding.check(), finding.message()));
            if (finding.fix() != null) {
                rows.add(List.of("", "", "fix: " + finding.fix()));
            }
        }
        return table(rows);
    }
}
