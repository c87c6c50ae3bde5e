package io.nodeplane.daemon.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.daemon.config.ConfigException;
import io.nodeplane.daemon.log.Logging;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine;
import tools.jackson.core.util.DefaultIndenter;
import tools.jackson.core.util.DefaultPrettyPrinter;
import tools.jackson.core.util.Separators;
import tools.jackson.databind.json.JsonMapper;

/** Picks a subcommand, runs it, and prints its answer. */
public final class Subcommands {
    /** The exit status for a result that shows a problem. 1 means no answer, and 2 a bug, as for the proxy itself. */
    private static final int SOMETHING_IS_WRONG = 3;

    private Subcommands() {}

    /** Whether the arguments start with a subcommand. kube-proxy takes only flags, so its command lines never do. */
    public static boolean isNamedIn(List<String> arguments) {
        return !arguments.isEmpty() && !arguments.getFirst().startsWith("-");
    }

    /** Returns the exit status. */
    public static int run(List<String> arguments) throws IOException, InterruptedException {
        String name = arguments.getFirst();
        Subcommand command = switch (name) {
            case "status" -> new StatusCommand();
            case "explain" -> new ExplainCommand();
            case "render" -> new RenderCommand();
            case "doctor" -> new DoctorCommand();
            default ->
                throw new ConfigException(
                        "unexpected argument \"" + name
                                + "\"; the subcommands are status, explain, render and doctor, and flags are written --name=value");
        };
        CommandLine parser = new CommandLine(command)
                .setCommandName("nodeplane " + name)
                .setUsageHelpWidth(120)
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true);
        parser.getCommandSpec()
                .usageMessage()
                .sortOptions(false)
                .footer("", "Exit status: 0 if all is well, 3 if something is wrong, and 1 if there is no answer.");
        try {
            parser.parseArgs(arguments.stream().skip(1).toArray(String[]::new));
        } catch (CommandLine.ParameterException e) {
            throw new ConfigException(e.getMessage() + "; see nodeplane " + name + " --help", e);
        }
        if (command.help) {
            print(parser.getUsageMessage(CommandLine.Help.Ansi.OFF).lines());
            return 0;
        }
        Logging.configure(false, 0);
        Subcommand.Answer answer = command.run();
        print(command.format == Subcommand.Format.JSON ? json(answer.json()).lines() : answer.text().stream());
        return answer.allWell() && !(command.strict && answer.hasWarnings()) ? 0 : SOMETHING_IS_WRONG;
    }

    private static String json(Record value) {
        DefaultIndenter lines = new DefaultIndenter("  ", "\n");
        Separators separators = Separators.createDefaultInstance()
                .withObjectNameValueSpacing(Separators.Spacing.AFTER)
                .withArrayEmptySeparator("");
        return JsonMapper.shared()
                .writer()
                .with(new DefaultPrettyPrinter(separators)
                        .withArrayIndenter(lines)
                        .withObjectIndenter(lines))
                .writeValueAsString(value);
    }

    /** Bypasses {@code System.out}, which would hide a write error such as a full disk. */
    private static void print(Stream<String> lines) throws IOException {
        try (Writer out = new BufferedWriter(new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8))) {
            for (String line : lines.toList()) {
                out.append(Logging.oneLine(line)).append('\n');
            }
        } catch (IOException e) {
            throw new IOException("cannot write the output: " + e.getMessage(), e);
        }
    }
}
