package io.nodeplane.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpHandler;
import io.nodeplane.core.health.HealthRoutes;
import io.nodeplane.core.health.Http;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Mode;
import io.prometheus.metrics.config.EscapingScheme;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;

/** What answers on the metrics port. */
final class MetricsRoutes {
    private MetricsRoutes() {}

    static HttpHandler handler(
            PrometheusRegistry registry, Configuration configuration, Mode mode, HealthRoutes health) {
        return Http.routes(Map.of(
                "/metrics", () -> exposition(registry.scrape()),
                "/metrics/slis", () -> exposition(registry.scrape("process_start_time_seconds"::equals)),
                "/proxyMode", () -> Http.Response.text(200, mode.toString()),
                "/configz", () -> Http.Response.json(200, configuration.toJson()),
                "/healthz", () -> Http.Response.text(200, "ok"),
                "/readyz", health::readiness));
    }

    private static Http.Response exposition(MetricSnapshots metrics) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        try {
            PrometheusTextFormatWriter.create().write(text, metrics, EscapingScheme.UNDERSCORE_ESCAPING);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new Http.Response(200, PrometheusTextFormatWriter.CONTENT_TYPE, text.toString(UTF_8));
    }
}
