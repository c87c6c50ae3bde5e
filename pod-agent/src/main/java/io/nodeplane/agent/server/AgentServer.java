package io.nodeplane.agent.server;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.http.HttpMethod;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.ServingCertificate;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.pod.PodManager;
import io.nodeplane.agent.provider.BuiltInProvider;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.summary.MetricPage;
import io.nodeplane.agent.summary.ResourceMetrics;
import io.nodeplane.agent.summary.Summary;
import io.nodeplane.agent.summary.UsageSummariser;
import io.nodeplane.agent.task.Job;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.metric.Meters;
import io.nodeplane.provider.PodProvider;
import io.prometheus.metrics.config.EscapingScheme;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;

/** The routes of the agent's ports. */
public final class AgentServer {
    private static final Duration LONGEST_STALL = Duration.ofMinutes(5);

    /** The first segments of the routes that the read-only port has. */
    private static final Set<String> READ_ONLY = Set.of("healthz", "metrics", "pods", "stats");

    private static final String SYNC_LOOP = "syncloop";

    /** One of the Nodes whose pods the routes serve. */
    public record ServedNode(PodManager pods, PodProvider provider) {}

    private final AgentSettings settings;
    private final InstantSource clock;
    private final List<ServedNode> nodes;
    private final PrometheusRegistry metrics;
    private final PrometheusRegistry healthMetrics = new PrometheusRegistry();
    private final Counter healthChecks;
    private final UsageSummariser usage;
    private final AuthFilter auth;
    private final Tls tls;

    /**
     * Each page is made for one client at a time, so that a crowd of them cannot take every carrier thread. The two
     * that ask the provider for statistics share a turn.
     */
    private final Map<String, Lock> turns = new ConcurrentHashMap<>();

    public AgentServer(
            AgentSettings settings,
            Optional<ApiClient> api,
            ServingCertificate certificate,
            List<ServedNode> nodes,
            PrometheusRegistry metrics,
            InstantSource clock)
            throws IOException {
        this.clock = clock;
        this.settings = settings;
        this.nodes = nodes;
        this.metrics = metrics;
        Meters slis = new Meters(healthMetrics);
        slis.gauge(
                "kubernetes_healthcheck",
                "1 while a health check passes",
                sample -> sample.call(isStalled() ? 0 : 1, SYNC_LOOP, "healthz"),
                "name",
                "type");
        this.healthChecks =
                slis.counter("kubernetes_healthchecks_total", "Health checks, by result", "name", "status", "type");
        this.usage = new UsageSummariser(settings.node().name(), clock);
        this.auth = new AuthFilter(settings.serving(), settings.node().name(), api);
        this.tls = new Tls(settings.serving(), certificate);
    }

    public void open(EventLoopGroup network) throws IOException, InterruptedException {
        if (settings.serving().health().isPresent()) {
            Listener.open(settings.serving().health().get(), network, _ -> {}, exchange -> {
                if (!exchange.segments().equals(List.of("healthz"))) {
                    throw notFound();
                }
                health(exchange);
            });
        }
        if (settings.serving().secure().isPresent()) {
            Listener.open(settings.serving().secure().get(), network, tls, exchange -> {
                auth.check(exchange);
                route(exchange);
            });
        }
        if (settings.serving().readOnly().isPresent()) {
            Listener.open(settings.serving().readOnly().get(), network, _ -> {}, exchange -> {
                if (!READ_ONLY.contains(exchange.segments().stream().findFirst().orElse(""))) {
                    throw notFound();
                }
                route(exchange);
            });
        }
    }

    private void route(Exchange exchange) throws IOException, InterruptedException {
        List<String> path = exchange.segments();
        String first = path.stream().findFirst().orElse("");
        if (!exchange.method().equals(HttpMethod.GET)
                && !(exchange.method().equals(HttpMethod.POST) && PodRoutes.STREAMS.contains(first))) {
            throw new HttpError(405, "405 method not allowed");
        }
        if (first.equals("containerLogs") || PodRoutes.STREAMS.contains(first)) {
            debug(exchange, path);
            return;
        }
        if (first.equals("logs")) {
            if (!settings.serving().debugging()
                    || !settings.serving().systemLogs()
                    || !settings.provider().replacesTheKubelet()) {
                throw new HttpError(405, "logs endpoint is disabled.");
            }
            new SystemLogs(Path.of("/var/log")).serve(exchange, path.subList(1, path.size()));
            return;
        }
        String name = String.join("/", path);
        Job.Work page = page(name, exchange);
        Lock turn = turns.computeIfAbsent(
                name.equals("metrics/resource") ? "stats/summary" : name, _ -> new ReentrantLock(/* fair= */ true));
        turn.lock();
        try {
            if (exchange.channel().isActive()) {
                page.run();
            }
        } finally {
            turn.unlock();
        }
    }

    private Job.Work page(String name, Exchange exchange) throws HttpError {
        return switch (name) {
            case "healthz" -> () -> health(exchange);
            case "configz" -> () -> exchange.json(settings.configz());
            case "pods" -> () -> exchange.json(podList(_ -> true));
            case "runningpods" -> () -> exchange.json(podList(AgentServer::hasASandbox));
            case "metrics" -> () -> expose(exchange, metrics.scrape(), evictionsByTheKubeletsName());
            case "metrics/probes" ->
                () -> expose(
                        exchange, builtIn().map(BuiltInProvider::probeMetrics).orElse(MetricSnapshots.of()));
            case "metrics/cadvisor" ->
                () -> expose(
                        exchange, builtIn().isPresent() ? builtIn().get().containerMetrics() : MetricSnapshots.of());
            case "metrics/slis" ->
                () -> expose(exchange, healthMetrics.scrape(), metrics.scrape("process_start_time_seconds"::equals));
            case "metrics/resource" -> () -> expose(exchange, ResourceMetrics.of(summary(false)));
            case "stats/summary" -> () -> exchange.json(Json.write(summary(!exchange.flag("only_cpu_and_memory"))));
            default -> throw notFound();
        };
    }

    private void debug(Exchange exchange, List<String> path) throws IOException, InterruptedException {
        if (!settings.serving().debugging()) {
            throw new HttpError(405, "Debug endpoints are disabled.");
        }
        if (path.size() != (path.getFirst().equals("portForward") ? 3 : 4)) {
            throw notFound();
        }
        for (ServedNode node : nodes) {
            Optional<NodePod> pod = node.pods().find(path.get(1), path.get(2));
            if (pod.isPresent()) {
                exchange.interruptWhenTheClientGoes();
                PodRoutes routes = new PodRoutes(exchange, node.provider(), pod.get());
                switch (path.getFirst()) {
                    case "exec" -> routes.exec(path.getLast());
                    case "attach" -> routes.attach(path.getLast());
                    case "portForward" -> routes.portForward();
                    default -> routes.logs(path.getLast(), clock.instant());
                }
                return;
            }
        }
        throw new HttpError(404, "pod \"" + path.get(2) + "\" does not exist");
    }

    private Summary summary(boolean withStorage) throws IOException, InterruptedException {
        ServedNode node = nodes.getFirst();
        return builtIn().isPresent()
                ? builtIn().get().summarise(withStorage)
                : usage.summarise(node.pods().pods(), node.provider().usage());
    }

    /** A runtime or an API server that is down is no reason to restart the agent, so neither counts here. */
    private void health(Exchange exchange) {
        boolean stalled = isStalled();
        healthChecks
                .labelValues(SYNC_LOOP, stalled ? "error" : "success", "healthz")
                .inc();
        exchange.text(stalled ? 500 : 200, stalled ? "the pods have not been reconciled for five minutes" : "ok");
    }

    private boolean isStalled() {
        return nodes.stream()
                .anyMatch(node -> node.pods().lastRound().plus(LONGEST_STALL).isBefore(clock.instant()));
    }

    private Optional<BuiltInProvider> builtIn() {
        return nodes.getFirst().provider() instanceof BuiltInProvider own ? Optional.of(own) : Optional.empty();
    }

    /** The kubelet's counter lacks the suffix {@code _total}, and one registry cannot hold both spellings. */
    private MetricSnapshots evictionsByTheKubeletsName() {
        MetricPage page = new MetricPage();
        for (MetricSnapshot evictions : metrics.scrape("kubelet_evictions"::equals)) {
            if (evictions instanceof CounterSnapshot counter) {
                counter.getDataPoints()
                        .forEach(point -> page.gauge(
                                "kubelet_evictions", "Pods evicted", point.getValue(), 0, point.getLabels()));
            }
        }
        return page.snapshots();
    }

    private String podList(Predicate<Pod> which) {
        PodList list = new PodList();
        list.setItems(nodes.stream()
                .flatMap(node -> node.pods().pods().stream())
                .filter(which)
                .toList());
        return Json.write(list);
    }

    private static boolean hasASandbox(Pod pod) {
        return pod.getStatus().getConditions().stream()
                .anyMatch(condition -> "PodReadyToStartContainers".equals(condition.getType())
                        && "True".equals(condition.getStatus()));
    }

    private static void expose(Exchange exchange, MetricSnapshots... parts) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (MetricSnapshots part : parts) {
            PrometheusTextFormatWriter.create().write(text, part, EscapingScheme.UNDERSCORE_ESCAPING);
        }
        exchange.send(200, PrometheusTextFormatWriter.CONTENT_TYPE, text.toByteArray());
    }

    private static HttpError notFound() {
        return new HttpError(404, "404 page not found\n");
    }
}
