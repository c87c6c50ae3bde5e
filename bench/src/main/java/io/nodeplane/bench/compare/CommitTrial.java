package io.nodeplane.bench.compare;

import io.nodeplane.bench.StandInApi;
import io.nodeplane.bench.Workload;
import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Metric;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.StatusPorts;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Times the real process in nftables mode from a watch event's arrival to the kernel's commit. */
final class CommitTrial {
    private static final int LONE_CHANGES = 100;
    private static final Duration LONE_SPACING = Duration.ofMillis(20);
    private static final int STORM_RATE = 1000;
    private static final int WARM_UP_CHANGES = 2000;
    private static final int LARGE_SLICES = 200;
    private static final int SLICE_SIZE = 100;
    private static final int LARGE_CHANGES = 15;
    private static final Duration LARGE_SPACING = Duration.ofMillis(300);

    private record Change(int service, StandInApi.Event event) {}

    private final Subject subject;
    private final Method method;
    private final Consumer<Figure> figures;
    private final StandInApi api;
    private final Namespace node;
    private final int[] generations;
    private int changes;

    private CommitTrial(Subject subject, Method method, Consumer<Figure> figures, StandInApi api, Namespace node) {
        this.subject = subject;
        this.method = method;
        this.figures = figures;
        this.api = api;
        this.node = node;
        this.generations = new int[subject.size()];
    }

    /** The storm is for the largest cluster, and the large Services for the others. */
    static void run(Subject subject, Method method, Consumer<Figure> figures, Optional<Duration> storm) {
        try (Bed bed = new Bed(0);
                StandInApi api = new StandInApi(Bed.gateway(0), resource -> listOf(resource, subject.size()));
                Daemon proxy = bed.node()
                        .start(new Variant(false, "nftables", "nft").command(List.of("--master=" + api.url())))) {
            StatusPorts ports = new StatusPorts(new Host("node", bed.node(), Bed.address(0), "", "", true));
            Wait.until(proxy::log, method.changeCap(), () -> api.isWatched() && ports.health("/readyz") == 200);
            Usage usage = new Usage(List.of(ProcessHandle.of(proxy.pid()).orElseThrow()));
            Wait.pause(Duration.ofSeconds(3));
            usage.awaitIdle(method.changeCap());
            CommitTrial trial = new CommitTrial(subject, method, figures, api, bed.node());
            trial.loneChanges();
            trial.repairs(bed, usage);
            storm.ifPresentOrElse(length -> trial.storm(length, usage), () -> trial.largeServices(usage));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void loneChanges() {
        lone(Metric.COMMIT_FRESH, _ -> nextChange(Workload.ENDPOINTS));
        time(
                Stream.generate(() -> nextChange(Workload.ENDPOINTS))
                        .limit(WARM_UP_CHANGES)
                        .toList(),
                Duration.ofMillis(2));
        lone(Metric.COMMIT_REPLACED, _ -> nextChange(Workload.ENDPOINTS));
        lone(Metric.COMMIT_SCALED, i -> nextChange(Workload.ENDPOINTS + (i % 2 == 0 ? 1 : -1)));
        lone(Metric.COMMIT_ADDED, i -> {
            int service = subject.size() + i;
            api.send(api.event("endpointslices", Workload.servedSlice(service, Workload.firstPods(service))));
            return new Change(service, api.event("services", Workload.servedService(service)));
        });
    }

    private void lone(Metric metric, IntFunction<Change> change) {
        List<Change> all = IntStream.range(0, LONE_CHANGES).mapToObj(change).toList();
        figures.accept(Figure.median(subject, metric, time(all, LONE_SPACING)));
    }

    private void repairs(Bed bed, Usage usage) {
        String element =
                "delete element ip kube-proxy np-cluster-ip-frontends { " + Workload.clusterIp(0) + " . tcp . 80 }";
        // An edit of the table as a whole makes the proxy list every set, as a restart does.
        Map<Metric, String> edits = new EnumMap<>(Map.of(
                Metric.REPAIR_ELEMENT,
                element,
                Metric.REPAIR_LISTING,
                element + "; add counter ip kube-proxy c; delete counter ip kube-proxy c",
                Metric.REPAIR_FLUSH,
                "flush ruleset"));
        edits.forEach((metric, edit) -> {
            Wait.pause(Duration.ofSeconds(2));
            node.run("nft", edit);
            long start = System.nanoTime();
            Arrival back = bed.fromClient(dialer -> Arrival.await(
                    start, method.changeCap(), () -> dialer.probe(0).isPresent()));
            figures.accept(Figure.reading(subject, metric, back.millis()).cappedIf(back.capped()));
            usage.awaitIdle(method.changeCap());
        });
    }

    private void storm(Duration length, Usage usage) {
        List<Change> all = Stream.generate(() -> nextChange(Workload.ENDPOINTS))
                .limit(STORM_RATE * length.toSeconds())
                .toList();
        System.gc();
        double cpuBefore = usage.cpuMillis();
        List<Double> millis = time(all, Duration.ofSeconds(1).dividedBy(STORM_RATE));
        figures.accept(Figure.reading(subject, Metric.STORM_P99, Figure.percentile(millis, 99)));
        figures.accept(
                Figure.reading(subject, Metric.STORM_CPU, 100 * (usage.cpuMillis() - cpuBefore) / length.toMillis()));
    }

    private void largeServices(Usage usage) {
        int service = subject.size() + LONE_CHANGES;
        for (Metric metric : List.of(Metric.COMMIT_LARGE, Metric.COMMIT_LARGE_LOCAL, Metric.COMMIT_LARGE_AFFINITY)) {
            int number = service++;
            IntStream.range(0, LARGE_SLICES).forEach(slice -> api.send(largeSlice(number, slice, 0)));
            String object = Workload.servedService(number);
            if (metric != Metric.COMMIT_LARGE) {
                object = object.replace(
                                "\"type\":\"ClusterIP\"", "\"type\":\"NodePort\",\"externalTrafficPolicy\":\"Local\"")
                        .replace("\"targetPort\":8080", "\"targetPort\":8080,\"nodePort\":" + (30_000 + number % 1000))
                        .replace("\"None\"", metric == Metric.COMMIT_LARGE_AFFINITY ? "\"ClientIP\"" : "\"None\"");
            }
            usage.awaitIdle(method.changeCap());
            api.send(api.event("services", object));
            Wait.pause(Duration.ofSeconds(2));
            usage.awaitIdle(method.changeCap());
            List<Change> all = IntStream.range(0, LARGE_CHANGES)
                    .mapToObj(slice -> new Change(number, largeSlice(number, 13 * slice, 1)))
                    .toList();
            figures.accept(Figure.median(subject, metric, time(all, LARGE_SPACING)));
        }
    }

    /** Sends on schedule, and times each change from when it was due. */
    private List<Double> time(List<Change> all, Duration spacing) {
        try (CommitLog commits = new CommitLog(node)) {
            long due = System.nanoTime() + LARGE_SPACING.toNanos();
            for (Change change : all) {
                commits.followUntil(due);
                commits.expect(change.service(), due);
                api.send(change.event());
                due += spacing.toNanos();
            }
            return commits.take(method.changeCap());
        }
    }

    /** Gives another Service so many endpoints. At the usual number, that replaces one of them. */
    private Change nextChange(int endpoints) {
        int service = (int) (changes++ * 7919L % subject.size());
        List<String> pods = new ArrayList<>(Workload.firstPods(service));
        int generation = generations[service] + (endpoints == Workload.ENDPOINTS ? 1 : 0);
        generations[service] = generation;
        pods.set(0, new Workload.Pods(service, generation % 2).addresses().getFirst());
        pods.add(new Workload.Pods(service, 2).addresses().getFirst());
        return new Change(
                service, api.event("endpointslices", Workload.servedSlice(service, pods.subList(0, endpoints))));
    }

    private StandInApi.Event largeSlice(int service, int slice, int generation) {
        List<String> pods = IntStream.range(0, SLICE_SIZE)
                .mapToObj(pod -> "10.245." + slice + "." + (pod == 0 ? 200 + generation : pod))
                .toList();
        return api.event("endpointslices", Workload.servedSlice(service, pods).replace("-x7k2p", "-" + slice));
    }

    private static Stream<String> listOf(String resource, int size) {
        return switch (resource) {
            case "services" -> IntStream.range(0, size).mapToObj(Workload::servedService);
            case "endpointslices" ->
                IntStream.range(0, size).mapToObj(number -> Workload.servedSlice(number, Workload.firstPods(number)));
            case "nodes" ->
                Stream.of("{\"metadata\":{\"name\":\"" + Network.NODE_NAME + "\",\"resourceVersion\":\"1\"}}");
            default -> Stream.empty();
        };
    }
}
