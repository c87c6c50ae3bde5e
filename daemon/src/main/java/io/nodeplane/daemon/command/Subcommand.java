package io.nodeplane.daemon.command;

import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Option;

/** What the subcommands share: the choice of output, and {@code --help}. picocli fills the fields. */
abstract class Subcommand {
    enum Format {
        TEXT,
        JSON
    }

    /**
     * A subcommand's result, both as JSON and as text.
     *
     * @param allWell false if it shows something wrong
     * @param hasWarnings whether it shows something that counts as wrong only with {@code --strict}
     */
    record Answer(Record json, List<String> text, boolean allWell, boolean hasWarnings) {}

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text (the default) or json.")
    Format format = Format.TEXT;

    @Option(names = "--strict", description = "Exit with status 3 for a warning too.")
    boolean strict;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Print this text and exit.")
    boolean help;

    /** Throws if there is no answer. */
    abstract Answer run() throws IOException, InterruptedException;
}
