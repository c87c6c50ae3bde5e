package io.nodeplane.bench.report;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/**
 * A run, as its JSON file holds it.
 *
 * @param planned what the run set out to measure, so that a missing figure shows
 * @param notes what a reader must know, such as a trial that failed
 */
public record Results(Setting setting, List<Subject> planned, List<Figure> figures, List<String> notes) {
    /**
     * What the tables say about the run.
     *
     * @param guest whether IPVS ran in a guest kernel
     */
    public record Setting(
            String command, String machine, boolean guest, int baseline, int services, int ipvsServices, int rate) {}

    public static Results read(Path file) {
        return JsonMapper.shared().readValue(file, Results.class);
    }

    public Results with(Figure figure) {
        return new Results(
                setting,
                planned,
                Stream.concat(figures.stream(), Stream.of(figure)).toList(),
                notes);
    }

    public Results withNote(String note) {
        return new Results(
                setting,
                planned,
                figures,
                Stream.concat(notes.stream(), Stream.of(note)).toList());
    }

    String json() {
        return JsonMapper.shared().writerWithDefaultPrettyPrinter().writeValueAsString(this) + "\n";
    }

    Optional<Figure> find(Subject subject, Metric metric) {
        return figures.stream()
                .filter(figure -> figure.subject().equals(subject) && figure.metric() == metric)
                .findFirst();
    }
}
