package io.nodeplane.bench.report;

import io.nodeplane.bench.Workload;

/** The results in Markdown. */
final class Tables {
    private Tables() {}

    static String summary(Results results) {
        Results.Setting setting = results.setting();
        StringBuilder text = new StringBuilder("`%s`, on %s.\nAt %s of %d endpoints unless a row says otherwise.\n\n"
                .formatted(
                        setting.command(), setting.machine(), Goals.services(setting.services()), Workload.ENDPOINTS));
        text.append(header("Measure", "nodeplane", "Against", "Its figure", "Ratio", "Target", "Verdict"));
        boolean upstreamRan = results.planned().stream().anyMatch(Subject::upstream);
        for (Row row : Goals.rows(results)) {

            text.append(line(
                    row.measure(),
                    row.ours().map(Figure::text).orElse("not reached"),
                    row.against(),
                    row.other().map(Figure::text).orElse(upstreamRan ? "not reached" : "not run"),
                    row.ratio(),
                    row.target().text(),
                    row.verdict().text));
        }
        results.notes().forEach(note -> text.append('\n').append(note).append('\n'));
        return text.toString();
    }

    static String everyFigure(Results results) {
        StringBuilder text = new StringBuilder(header("Subject", "Measure", "Figure", "Spread"));
        for (Figure figure : results.figures()) {
            text.append(line(figure.subject().toString(), figure.metric().title, figure.text(), figure.spread()));
        }
        return text.toString();
    }

    private static String header(String... titles) {
        return line(titles) + "|---".repeat(titles.length) + "|\n";
    }

    private static String line(String... cells) {
        return "| " + String.join(" | ", cells) + " |\n";
    }
}
