package io.nodeplane.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.health.HealthRoutes;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Mode;
import io.nodeplane.http.Handler;
import io.nodeplane.http.HttpReply;
import io.nodeplane.http.Response;
import io.prometheus.metrics.config.EscapingScheme;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** What answers on the metrics port. */
final class MetricsRoutes {
    private MetricsRoutes() {}

    static Handler handler(PrometheusRegistry registry, Configuration configuration, Mode mode, HealthRoutes health) {
        Semaphore oneAtATime = new Semaphore(1, true);
        return Handler.routes(Map.of(
                "/metrics", () -> scrape(registry::scrape, oneAtATime),
                "/metrics/slis", () -> scrape(() -> registry.scrape("process_start_time_seconds"::equals), oneAtATime),
                "/proxyMode", () -> Response.text(200, mode.toString()),
                "/configz", () -> new HttpReply.Deferred(() -> Response.json(200, configuration.toJson())),
                "/healthz", () -> Response.text(200, "ok"),
                "/readyz", health::readiness));
    }

    /** Scrapes run one at a time, so that many at once need no more CPU or memory than one does. */
    private static HttpReply scrape(Supplier<MetricSnapshots> metrics, Semaphore oneAtATime) {
        return new HttpReply.Deferred(() -> {
            oneAtATime.acquire();
            try {
                return exposition(metrics.get());
            } finally {
                oneAtATime.release();
            }
        });
    }

    private static Response exposition(MetricSnapshots metrics) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        PrometheusTextFormatWriter.create().write(text, metrics, EscapingScheme.UNDERSCORE_ESCAPING);
        return Response.of(200, PrometheusTextFormatWriter.CONTENT_TYPE, text.toString(UTF_8));
    }
}
