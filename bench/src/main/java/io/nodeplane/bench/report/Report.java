package io.nodeplane.bench.report;

import io.nodeplane.lab.Scratch;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes a run's three files. */
public final class Report {
    private Report() {}

    /** Makes the tables and the chart again, beside the JSON file that the one argument names. */
    public static void main(String[] arguments) {
        Path json = Path.of(arguments[0]).toAbsolutePath();
        if (!Files.isRegularFile(json)) {
            System.err.println("There is no " + json + "; run scripts/bench compare first");
            System.exit(1);
        }
        Results results = Results.read(json);
        render(results, json);
        System.out.print(summary(results));
    }

    public static void write(Results results, Path json) {
        Scratch.write(json, results.json());
        render(results, json);
    }

    public static String summary(Results results) {
        return Tables.summary(results);
    }

    private static void render(Results results, Path json) {
        String stem = json.getFileName().toString().replaceFirst("\\.json$", "");
        Scratch.write(
                json.resolveSibling(stem + ".md"),
                summary(results) + "\n## Every figure\n\n" + Tables.everyFigure(results));
        Scratch.write(json.resolveSibling(stem + ".svg"), Chart.svg(results));
    }
}
