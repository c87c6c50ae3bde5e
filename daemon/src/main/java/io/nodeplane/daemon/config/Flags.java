package io.nodeplane.daemon.config;

import static java.util.Objects.requireNonNull;

import io.nodeplane.document.GoDuration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;

/** The command line, read as Go programs read theirs. */
@CommandLine.Command(
        name = "nodeplane",
        customSynopsis = {"nodeplane [flags]", "       nodeplane SUBCOMMAND [--help]"},
        description = {
            "",
            "Makes Kubernetes Services work on this node. It takes kube-proxy's flags and config file.",
            "With --pod-agent it runs the node's pods too, and takes the kubelet's flags and config file.",
            "Write flags as --name=value or --name value, and switch one off with --name=false.",
            "",
            "Subcommands:",
            "  status    How the proxy on this node is doing.",
            "  explain   Where a Service's packets go, and why.",
            "  render    The rules for a file of Services, without root or a cluster.",
            "  doctor    Whether the proxy can work on this node, and what to fix.",
            ""
        },
        optionListHeading = "Flags:%n",
        footer = {
            "",
            "Accepted without effect: --vmodule, --log-flush-frequency, --log-{text,json}-split-stream,",
            "--log-{text,json}-info-buffer-size, --boot-id-file and --machine-id-file."
        },
        sortOptions = false,
        usageHelpWidth = 120)
public final class Flags {
    /** Switches that kube-proxy once had. Old manifests still pass them. */
    private static final List<String> REMOVED_SWITCHES = List.of(
            "--logtostderr",
            "--alsologtostderr",
            "--add-dir-header",
            "--one-output",
            "--skip-headers",
            "--skip-log-headers",
            "--cleanup-ipvs",
            "--cleanup-iptables");

    private static final List<String> REMOVED_OPTIONS = List.of(
            "--log-dir",
            "--log-file",
            "--log-file-max-size",
            "--log-backtrace-at",
            "--stderrthreshold",
            "--udp-timeout",
            "--proxy-port-range",
            "--resource-container",
            "--conntrack-max");

    @Option(
            names = "--config",
            paramLabel = "FILE",
            description =
                    "A KubeProxyConfiguration. It replaces the flags from --bind-address down, unless they say otherwise.")
    String configFile = "";

    @Option(names = "--master", paramLabel = "URL", description = "The API server, in place of the kubeconfig's.")
    String master = "";

    @Option(
            names = "--services-dir",
            paramLabel = "DIR",
            description = "Read Services from the YAML and JSON files in DIR, and use no API server.")
    String servicesDir = "";

    @Option(
            names = "--iptables-backend",
            paramLabel = "TOOLS",
            description = "nft or legacy. Default: auto, which follows the rest of the node.")
    String iptablesBackend = "auto";

    @Option(
            names = "--ipvs-drain-timeout",
            paramLabel = "DURATION",
            description = "Cut a removed endpoint's connections after this long. Default: 0, which never does.")
    GoDuration ipvsDrainTimeout = GoDuration.ZERO;

    @Option(
            names = "--ipvs-bind-cidrs",
            paramLabel = "CIDRS",
            split = ",",
            description = "Bind external and load balancer IPs in these ranges, where no host may have an address.")
    List<String> ipvsBindCidrs = new ArrayList<>();

    @Option(
            names = {"--service-metrics", "--ipvs-service-metrics"},
            description =
                    "Count each Service port's connections; in IPVS mode, its packets and bytes too. Not in iptables mode.")
    boolean serviceMetrics;

    @Option(names = "--cleanup", description = "Remove all that a proxy has left on this node, and exit.")
    boolean cleanup;

    @Option(names = "--init-only", description = "Do the set-up that needs full privileges, and exit.")
    boolean initOnly;

    @Option(
            names = "--ready-file",
            paramLabel = "FILE",
            description = "Exists while this process is ready, or prepared to take over from another.")
    String readyFile = "";

    @Option(
            names = "--write-config-to",
            paramLabel = "FILE",
            description = "Write the configuration with all its defaults, and exit.")
    String writeConfigTo = "";

    @Option(
            names = "--version",
            arity = "0..1",
            fallbackValue = "true",
            paramLabel = "raw",
            description = "Print the version and exit.")
    String version = "false";

    @Option(
            names = {"-h", "--help"},
            description = "Print this text and exit.")
    boolean help;

    @Option(names = "--healthz-port", hidden = true)
    int healthzPort = KubeProxyConfiguration.HEALTH_PORT;

    @Option(names = "--metrics-port", hidden = true)
    int metricsPort = KubeProxyConfiguration.METRICS_PORT;

    @Mixin(name = "agent")
    AgentOptions agent = new AgentOptions();

    @Mixin(name = "configuration")
    KubeProxyConfiguration configuration = new KubeProxyConfiguration();

    private final CommandLine parser;

    private Flags(boolean withKubeletFlags) {
        CommandSpec spec = CommandSpec.forAnnotatedObject(this);
        if (withKubeletFlags) {
            KubeletOptions.addTo(spec);
        }
        REMOVED_SWITCHES.forEach(name -> spec.addOption(
                OptionSpec.builder(name).type(boolean.class).hidden(true).build()));
        Stream.concat(REMOVED_OPTIONS.stream(), Stream.of("--boot-id-file", "--machine-id-file"))
                .forEach(name -> spec.addOption(
                        OptionSpec.builder(name).type(String.class).hidden(true).build()));
        spec.usageMessage().longOptionsMaxWidth(46);
        parser = new CommandLine(spec)
                .setOverwrittenOptionsAllowed(true)
                .setExpandAtFiles(false)
                .registerConverter(GoDuration.class, converter(GoDuration::parse))
                .registerConverter(Boolean.class, converter(Flags::parseBoolean))
                .registerConverter(boolean.class, converter(Flags::parseBoolean));
    }

    public static Flags parse(String... arguments) throws ConfigException {
        String[] normal =
                withKubeletsNamed(Stream.of(arguments).flatMap(Flags::normalise).toList());
        Flags flags = new Flags(
                Stream.of(normal).anyMatch(word -> word.matches("--pod-agent(=[1tT].*)?|--pod-provider(=.+)?")));
        try {
            flags.parser.parseArgs(normal);
        } catch (CommandLine.UnmatchedArgumentException e) {
            String first = e.getUnmatched().getFirst();
            String advice = flags.closestTo(first)
                    .map(name -> "did you mean " + name + "?")
                    .orElse("see --help");
            throw new ConfigException(
                    e.isUnknownOption()
                            ? "unknown flag " + first.replaceFirst("=.*", "") + "; " + advice
                            : "unexpected argument \"" + first + "\"; write flags as --name=value, see --help",
                    e);
        } catch (CommandLine.PicocliException e) {
            // picocli wraps an exception from a flag's setter in a message with the method's signature.
            Throwable reason = e.getCause() instanceof IllegalArgumentException invalid
                            && !(invalid instanceof NumberFormatException)
                    ? invalid
                    : e;
            throw new ConfigException(reason.getMessage() + "; see --help", e);
        }
        return flags;
    }

    public boolean wantsHelp() {
        return help;
    }

    /** Any other value of the flag only changes the version that kube-proxy reports, and it runs on. */
    public boolean wantsVersion() {
        return version.equals("true") || version.equals("raw");
    }

    public String usage() {
        return parser.getUsageMessage(CommandLine.Help.Ansi.OFF);
    }

    /** Whether the proxy's flags name a file relative to the working directory. */
    public boolean hasRelativePaths() {
        return Stream.of(configFile, servicesDir, configuration.clientConnection.kubeconfig, agent.proxyKubeconfig)
                .anyMatch(path -> !path.isEmpty() && !path.startsWith("/"));
    }

    /**
     * Renames the health flags before {@code --end-of-kubelet-flags}, as the kubelet and kube-proxy use the same names.
     */
    private static String[] withKubeletsNamed(List<String> words) {
        int end = words.indexOf("--end-of-kubelet-flags");
        return IntStream.range(0, words.size())
                .filter(i -> i != end)
                .mapToObj(i -> i < end ? words.get(i).replaceFirst("^--healthz-", "--kubelet-healthz-") : words.get(i))
                .toArray(String[]::new);
    }

    CommandLine.ParseResult parsed() {
        return parser.getParseResult();
    }

    boolean has(String name) {
        return parser.getParseResult().hasMatchedOption(name);
    }

    List<String> removedFlags() {
        return Stream.concat(REMOVED_SWITCHES.stream(), REMOVED_OPTIONS.stream())
                .filter(this::has)
                .toList();
    }

    /** The flags given that set a field of the config file. */
    List<String> configurationFlags() {
        return givenOf("configuration");
    }

    /** The flags given that mean nothing without the pod agent. */
    List<String> agentFlags() {
        return givenOf("agent").stream()
                .filter(flag -> !flag.equals("--pod-agent"))
                .toList();
    }

    private List<String> givenOf(String mixin) {
        CommandSpec fields = requireNonNull(parser.getCommandSpec().mixins().get(mixin));
        return fields.options().stream()
                .map(OptionSpec::longestName)
                .filter(this::has)
                .toList();
    }

    /** The flag with the longest common prefix, if that is more than a few letters. */
    private Optional<String> closestTo(String mistyped) {
        ToIntFunction<String> shared = name -> Arrays.mismatch(name.toCharArray(), mistyped.toCharArray());
        return parser.getCommandSpec().options().stream()
                .filter(option -> !option.hidden())
                .map(OptionSpec::longestName)
                .filter(name -> shared.applyAsInt(name) > "--abc".length())
                .max(Comparator.comparingInt(shared));
    }

    /** Kubernetes takes underscores for dashes in a flag's name. */
    private static Stream<String> normalise(String argument) {
        if (!argument.startsWith("--")) {
            return Stream.of(argument);
        }
        int end = argument.contains("=") ? argument.indexOf('=') : argument.length();
        String normal = argument.substring(0, end).replace('_', '-') + argument.substring(end);
        String name = normal.substring(0, end) + "=";
        if (Set.of("--feature-gates=", "--node-labels=", "--register-with-taints=")
                        .contains(name)
                && end < normal.length()) {
            // Go trims each pair and skips empty ones.
            String pairs = normal.substring(end + 1).replace(" ", "");
            return Stream.of(pairs.split(",", -1))
                    .filter(pair -> !pair.isEmpty())
                    .map(pair -> name + pair);
        }
        return Stream.of(normal);
    }

    private static boolean parseBoolean(String text) {
        return switch (text) {
            case "1", "t", "T", "true", "TRUE", "True" -> true;
            case "0", "f", "F", "false", "FALSE", "False" -> false;
            default -> throw new IllegalArgumentException('"' + text + "\" is neither true nor false");
        };
    }

    private static <T> CommandLine.ITypeConverter<T> converter(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        };
    }
}
