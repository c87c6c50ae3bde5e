package io.nodeplane.bench.compare;

import io.nodeplane.bench.Workload;
import io.nodeplane.bench.report.Results;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.ControlPlane;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The options of a side-by-side run, and the trials that they ask for. */
@CommandLine.Command(
        name = "scripts/bench compare",
        description =
                "Runs nodeplane, kube-proxy and the kubelet in turn on one API server, and times them from outside.",
        showDefaultValues = true,
        sortOptions = false)
public final class Compare implements Callable<Integer> {
    enum Part {
        IPTABLES,
        NFTABLES,
        COMMITS,
        IPVS,
        NODE,
        SCALING
    }

    enum Side {
        NODEPLANE,
        UPSTREAM
    }

    @Option(
            names = {"--parts", "--proxy-mode"},
            split = ",",
            paramLabel = "PART",
            defaultValue = "iptables,nftables,commits,ipvs,node",
            description = "Any of iptables, nftables, ipvs and node; and, for nodeplane alone, commits and scaling.")
    Set<Part> parts = EnumSet.noneOf(Part.class);

    @Option(
            names = "--only",
            split = ",",
            paramLabel = "SIDE",
            defaultValue = "nodeplane,upstream",
            description = "nodeplane or upstream.")
    Set<Side> sides = EnumSet.noneOf(Side.class);

    @Option(
            names = "--tools",
            split = ",",
            description = "The iptables tools to run on. A guest kernel always has legacy.")
    List<String> tools = List.of("nft", "legacy");

    @Option(names = "--services", description = "Services, each with 10 endpoints.")
    int services = 5000;

    @Option(
            names = "--ipvs-services",
            paramLabel = "N",
            description =
                    "Services in IPVS mode. Default: at most 1000, or --services if that is given and only ipvs runs.")
    @Nullable
    Integer ipvsServices;

    @Option(names = "--baseline", description = "Services of the small cluster.")
    int baseline = 100;

    @Option(
            names = "--scale",
            description =
                    "Services of the largest cluster, in the parts commits and scaling. The latter runs on the first of --tools.")
    int scale = 50_000;

    @Option(
            names = "--scale-through-api",
            description = "Create those through the API server, which is slow, and not in etcd.")
    boolean scaleThroughApi;

    @Option(names = "--changes", description = "Lone changes to time. A slow proxy gets as few as 5.")
    int changes = 21;

    @Option(names = "--rate", description = "Changes a second in the stream that gives the p99.")
    int rate = 50;

    @Option(names = "--stream", description = "Seconds that the stream lasts; 0 leaves it out.")
    int streamSeconds = 20;

    @Option(names = "--storm", description = "Seconds of 1,000 changes a second, in the part commits.")
    int stormSeconds = 60;

    @Option(names = "--cap", description = "Seconds after which a cold start is given up.")
    int capSeconds = 300;

    @Option(names = "--settle", description = "Seconds from the launch to the reading of memory.")
    int settleSeconds = 25;

    @Option(names = "--pods", description = "Pods on the node.")
    int pods = 30;

    @Option(names = "--idle", description = "Seconds over which the node's idle CPU is taken.")
    int idleSeconds = 30;

    @Option(names = "--out", description = "The JSON file. The tables and the chart go beside it.")
    Path out = Path.of("bench/target/compare.json");

    @Option(names = "--help", usageHelp = true, description = "Print this text.")
    boolean help;

    private final CommandLine commandLine = new CommandLine(this).setCaseInsensitiveEnumValuesAllowed(true);

    public static void main(String[] arguments) {
        System.exit(new Compare().commandLine.execute(arguments));
    }

    @Override
    public Integer call() throws IOException {
        check();
        Results.Setting setting = new Results.Setting(
                ("scripts/bench compare "
                                + String.join(" ", commandLine.getParseResult().originalArgs()))
                        .strip(),
                "%d cores, %s, Linux %s"
                        .formatted(
                                Runtime.getRuntime().availableProcessors(),
                                System.getProperty("os.arch"),
                                System.getProperty("os.version")),
                IpvsTrial.needsGuest(),
                baseline,
                services,
                ipvsSize(),
                rate);
        Method method = new Method(
                Duration.ofSeconds(capSeconds),
                Duration.ofSeconds(settleSeconds),
                changes,
                rate,
                Duration.ofSeconds(streamSeconds),
                Duration.ofSeconds(stormSeconds),
                Duration.ofSeconds(idleSeconds));
        List<Subject> planned = plan();
        Files.createDirectories(out.toAbsolutePath().getParent());
        Journal journal = new Journal(new Results(setting, planned, List.of(), List.of()), out.toAbsolutePath());
        try (ControlPlane plane = ControlPlane.attachOrStart()) {
            int mostThroughApi = scaleThroughApi ? Workload.MOST_SERVICES : Math.max(services, ipvsSize());
            new Schedule(setting, method, journal, plane, mostThroughApi).run(planned);
        }
        return journal.finish();
    }

    private void check() {
        require(List.of("nft", "legacy").containsAll(tools), "--tools takes nft and legacy");
        require(
                IntStream.of(services, ipvsSize(), baseline, scale)
                        .allMatch(size -> size > 0 && size <= Workload.MOST_SERVICES),
                "a cluster has from 1 to " + Workload.MOST_SERVICES + " Services");
        require(
                IntStream.of(changes, rate, stormSeconds, pods, idleSeconds).allMatch(count -> count > 0),
                "--changes, --rate, --storm, --pods and --idle must be above 0");
        require(
                IntStream.of(streamSeconds, capSeconds, settleSeconds).allMatch(time -> time >= 0),
                "a time cannot be negative");
        require(!parts.contains(Part.SCALING) || scale > services, "--scale must be above --services");
        baseline = Math.min(baseline, services);
        require(!plan().isEmpty(), "--parts and --only leave nothing to run");
    }

    private void require(boolean condition, String rule) {
        if (!condition) {
            throw new CommandLine.ParameterException(commandLine, rule);
        }
    }

    private int ipvsSize() {
        boolean servicesMeansIpvs =
                parts.equals(Set.of(Part.IPVS)) && commandLine.getParseResult().hasMatchedOption("--services");
        return ipvsServices != null ? ipvsServices : servicesMeansIpvs ? services : Math.min(1000, services);
    }

    private List<Subject> plan() {
        Subject slowStarter = new Subject(true, "iptables", "nft", services);
        return parts.stream()
                .sorted()
                .flatMap(this::subjects)
                .filter(subject -> sides.contains(subject.upstream() ? Side.UPSTREAM : Side.NODEPLANE))
                .distinct()
                // It may take a quarter of an hour, so the others of its size go first.
                .sorted(Comparator.comparing(slowStarter::equals))
                .toList();
    }

    private Stream<Subject> subjects(Part part) {
        return switch (part) {
            case IPTABLES ->
                tools.stream()
                        .flatMap(toolSet -> Stream.of(baseline, services)
                                .flatMap(size -> bothSides(new Subject(false, "iptables", toolSet, size))));
            case NFTABLES -> {
                Subject ours = new Subject(false, "nftables", "nft", services);
                yield Stream.of(
                        ours.at(baseline),
                        ours,
                        ours.asUpstream(),
                        new Subject(true, "nftables", Subject.NEWER_NFT, services));
            }
            case COMMITS ->
                Stream.of(baseline, services, scale)
                        .map(size -> new Subject(false, "nftables", Subject.STAND_IN, size));
            case IPVS -> {
                Subject ours =
                        new Subject(false, "ipvs", IpvsTrial.needsGuest() ? "legacy" : tools.getFirst(), ipvsSize());
                yield Stream.of(ours.at(baseline), ours, ours.asUpstream());
            }
            case NODE -> bothSides(new Subject(false, Subject.NODE, tools.getFirst(), pods));
            case SCALING ->
                Stream.of(services, scale)
                        .flatMap(size -> Stream.of(
                                new Subject(false, "nftables", "nft", size),
                                new Subject(false, "iptables", tools.getFirst(), size)));
        };
    }

    private static Stream<Subject> bothSides(Subject ours) {
        return Stream.of(ours, ours.asUpstream());
    }
}
