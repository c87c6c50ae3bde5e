package io.nodeplane.bench.compare;

import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Report;
import io.nodeplane.bench.report.Results;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Consumer;

/** Shows progress, and keeps the files up to date, so that a run that is cut short loses nothing. */
final class Journal implements Consumer<Figure> {
    private final Path json;
    private final long began = System.nanoTime();
    private Results results;
    private boolean failed;

    Journal(Results empty, Path json) {
        this.results = empty;
        this.json = json;
    }

    void say(String text) {
        Duration elapsed = Duration.ofNanos(System.nanoTime() - began);
        System.out.printf("[%2d:%02d] %s%n", elapsed.toMinutes(), elapsed.toSecondsPart(), text);
    }

    /** A failure is noted, and costs only this trial. */
    void attempt(String title, Runnable trial) {
        say(title);
        try {
            trial.run();
        } catch (RuntimeException e) {
            e.printStackTrace();
            failed = true;
            note("Failed: " + title + ": " + e.toString().lines().findFirst().orElse(""));
        }
    }

    @Override
    public void accept(Figure figure) {
        say("    " + figure.subject().program() + ": " + figure);
        results = results.with(figure);
        Report.write(results, json);
    }

    void note(String text) {
        say("    " + text);
        results = results.withNote(text);
        Report.write(results, json);
    }

    /** Prints the table, and returns the exit status. */
    int finish() {
        System.out.println("\n" + Report.summary(results));
        say("Wrote " + json + ", and beside it the tables and the chart");
        return failed ? 1 : 0;
    }
}
