package io.nodeplane.bench;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Variant;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** Runs nodeplane and kube-proxy in turn on one API server, with default flags, and times both from outside. */
@CommandLine.Command(name = "scripts/bench compare", showDefaultValues = true, sortOptions = false)
public final class Compare implements Runnable {
    @Option(
            names = "--proxy-mode",
            description =
                    "iptables or ipvs. On a host without IPVS, ipvs runs in a guest kernel and needs --tools=legacy.")
    String mode = "iptables";

    @Option(names = "--services", description = "Services, each with 10 endpoints.")
    int services = 5000;

    @Option(names = "--changes", description = "Endpoint changes to time.")
    int changes = 21;

    @Option(names = "--cap", description = "Seconds after which a cold start is given up.")
    int capSeconds = 300;

    @Option(names = "--tools", split = ",", description = "The iptables tools to run on.")
    List<String> tools = List.of("nft", "legacy");

    @Option(names = "--help", usageHelp = true, description = "Print this text.")
    boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Compare()).execute(arguments));
    }

    @Override
    public void run() {
        try (ControlPlane plane = ControlPlane.attachOrStart();
                KubernetesClient api = plane.admin()) {
            load(api);
            List<String> rows = new ArrayList<>();
            for (String toolSet : tools) {
                for (boolean upstream : List.of(false, true)) {
                    Variant variant = new Variant(upstream, mode, toolSet);
                    System.out.println("Running " + variant);
                    try (Trial trial = new Trial(plane, variant, services)) {
                        rows.add(row(variant, trial));
                        System.out.println(rows.getLast());
                    }
                }
            }
            System.out.printf(
                    "%n%d Services of %d endpoints%n%-38s %14s %32s%n",
                    services, Workload.ENDPOINTS, "", "cold start", "change to packet: median, range");
            rows.forEach(System.out::println);
        }
    }

    private void load(KubernetesClient api) {
        System.out.println("Creating " + services + " Services");
        try (ExecutorService writers = Executors.newFixedThreadPool(8)) {
            IntStream.range(0, services)
                    .mapToObj(i -> CompletableFuture.runAsync(
                            () -> {
                                api.raw("/api/v1/namespaces/default/services", "POST", Workload.service(i));
                                api.raw(Trial.SLICES, "POST", Workload.slice(i, Workload.usualPods(i)));
                            },
                            writers))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private String row(Variant variant, Trial trial) {
        Optional<Duration> coldStart = trial.coldStart(Duration.ofSeconds(capSeconds));
        if (coldStart.isEmpty()) {
            return "%-38s %14s %32s".formatted(variant, "over " + capSeconds + " s", "not reached");
        }
        // Untimed, since in IPVS mode kube-proxy answers long before its first sync has filled its sets.
        trial.change(changes);
        double[] millis = IntStream.range(0, changes)
                .mapToDouble(i -> trial.change(i).toNanos() / 1e6)
                .sorted()
                .toArray();
        return "%-38s %12.1f s %14.1f ms, %.1f to %.1f"
                .formatted(
                        variant, coldStart.get().toMillis() / 1e3, millis[changes / 2], millis[0], millis[changes - 1]);
    }
}
