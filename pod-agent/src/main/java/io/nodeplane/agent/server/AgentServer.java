package io.nodeplane.agent.server;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.http.HttpMethod;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.ServingCertificate;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.log.LogWatcher;
import io.nodeplane.agent.pod.PodManager;
import io.nodeplane.agent.pod.PodReport;
import io.nodeplane.agent.pod.PodWorker;
import io.nodeplane.agent.stats.Summariser;
import io.nodeplane.agent.task.Job;
import io.nodeplane.kube.client.ApiClient;
import io.prometheus.metrics.config.EscapingScheme;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;

/** The routes of both ports. */
public final class AgentServer {
    private static final Duration LONGEST_STALL = Duration.ofMinutes(5);

    /** What the routes read. */
    public record Sources(
            PodManager pods,
            CriRuntime runtime,
            LogRotation.Guard logGuard,
            Summariser stats,
            PrometheusRegistry metrics) {}

    private final AgentSettings settings;
    private final InstantSource clock;
    private final Sources sources;
    private final AuthFilter auth;
    private final Tls tls;
    private final LogWatcher logWatcher = new LogWatcher();

    /** Each page is made for one client at a time, so that a crowd of them cannot take every carrier thread. */
    private final Map<String, Lock> turns = new ConcurrentHashMap<>();

    public AgentServer(
            AgentSettings settings,
            Optional<ApiClient> api,
            ServingCertificate certificate,
            Sources sources,
            InstantSource clock)
            throws IOException {
        this.clock = clock;
        this.settings = settings;
        this.sources = sources;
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
    }

    private void route(Exchange exchange) throws IOException, InterruptedException {
        List<String> path = exchange.segments();
        String first = path.stream().findFirst().orElse("");
        if (!exchange.method().equals(HttpMethod.GET)
                && !(exchange.method().equals(HttpMethod.POST) && StreamRoutes.NAMES.contains(first))) {
            throw new HttpError(405, "405 method not allowed");
        }
        if (first.equals("containerLogs") || StreamRoutes.NAMES.contains(first)) {
            debug(exchange, path);
            return;
        }
        String name = String.join("/", path);
        Job.Work page = page(name, exchange);
        Lock turn = turns.computeIfAbsent(name, _ -> new ReentrantLock(/* fair= */ true));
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
            case "runningpods" ->
                () -> exchange.json(
                        podList(report -> report.state().readySandbox().isPresent()));
            case "metrics" -> () -> expose(exchange, sources.metrics().scrape());
            case "metrics/probes" ->
                () -> expose(exchange, sources.metrics().scrape(series -> series.startsWith("prober_")));
            case "metrics/resource" -> () -> expose(exchange, sources.stats().resourceMetrics());
            case "stats/summary" ->
                () -> exchange.json(sources.stats().summaryJson(!exchange.flag("only_cpu_and_memory")));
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
        PodWorker worker = sources.pods()
                .find(path.get(1), path.get(2))
                .orElseThrow(() -> new HttpError(404, "pod \"" + path.get(2) + "\" does not exist"));
        StreamRoutes streams = new StreamRoutes(sources.runtime());
        switch (path.getFirst()) {
            case "exec" -> streams.exec(exchange, worker.report(), path.getLast());
            case "attach" -> streams.attach(exchange, worker.report(), path.getLast());
            case "portForward" -> streams.portForward(exchange, worker.report());
            default ->
                new LogRoute(settings.folders(), sources.logGuard(), logWatcher, clock)
                        .serve(exchange, worker, path.getLast());
        }
    }

    /** A runtime or an API server that is down is no reason to restart the agent, so neither counts here. */
    private void health(Exchange exchange) {
        boolean stalled = sources.pods().lastRound().plus(LONGEST_STALL).isBefore(clock.instant());
        exchange.text(stalled ? 500 : 200, stalled ? "the pods have not been reconciled for five minutes" : "ok");
    }

    private String podList(Predicate<PodReport> which) {
        PodList list = new PodList();
        list.setItems(sources.pods().workers().stream()
                .map(PodWorker::report)
                .filter(which)
                .map(report -> new Pod(
                        "v1", "Pod", report.pod().metadata(), report.pod().spec(), report.status()))
                .toList());
        return Json.write(list);
    }

    private static void expose(Exchange exchange, MetricSnapshots metrics) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, metrics, EscapingScheme.UNDERSCORE_ESCAPING);
        exchange.send(200, PrometheusTextFormatWriter.CONTENT_TYPE, text.toByteArray());
    }

    private static HttpError notFound() {
        return new HttpError(404, "404 page not found\n");
    }
}
