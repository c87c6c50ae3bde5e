package io.nodeplane.daemon.config;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.nodeplane.document.GoDuration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The {@code logging} section. Only the format and the verbosity have an effect: every line goes to stderr at once. */
final class LoggingConfiguration implements Section {
    static final String DEFAULT_FLUSH = "5s";

    @Option(
            names = "--logging-format",
            paramLabel = "FORMAT",
            description = "text (the default) or json. Wins over --config.")
    String format = "text";

    @Option(
            names = {"-v", "--v"},
            paramLabel = "LEVEL",
            description = "2 logs each sync, and 6 each API request. Wins over --config.")
    int verbosity;

    /** A duration, or a count of nanoseconds. */
    String flushFrequency = DEFAULT_FLUSH;

    @JsonInclude(NON_EMPTY)
    List<Module> vmodule = List.of();

    Options options = new Options();

    record Module(String filePattern, int verbosity) implements Section {}

    static final class Options implements Section {
        Output text = new Output();
        Output json = new Output();
    }

    static final class Output implements Section {
        String infoBufferSize = "0";

        @JsonInclude(NON_DEFAULT)
        boolean splitStream;
    }

    @Option(names = "--log-flush-frequency", hidden = true)
    void flushEvery(GoDuration period) {
        flushFrequency = period.toString();
    }

    @Option(names = "--vmodule", hidden = true)
    void verbosityByFile(String patterns) {
        vmodule = Stream.of(patterns.split(",", -1))
                .filter(entry -> !entry.isEmpty())
                .map(LoggingConfiguration::module)
                .toList();
    }

    @Option(names = "--log-text-split-stream", hidden = true)
    void splitText(boolean split) {
        options.text.splitStream = split;
    }

    @Option(names = "--log-json-split-stream", hidden = true)
    void splitJson(boolean split) {
        options.json.splitStream = split;
    }

    @Option(names = "--log-text-info-buffer-size", hidden = true)
    void bufferText(String size) {
        options.text.infoBufferSize = size;
    }

    @Option(names = "--log-json-info-buffer-size", hidden = true)
    void bufferJson(String size) {
        options.json.infoBufferSize = size;
    }

    private static Module module(String entry) {
        Matcher parts = Pattern.compile("([^=]+)=(\\d{1,9})").matcher(entry);
        if (!parts.matches()) {
            throw new IllegalArgumentException("--vmodule takes pattern=N, not \"" + entry + '"');
        }
        return new Module(parts.group(1), Integer.parseInt(parts.group(2)));
    }
}
