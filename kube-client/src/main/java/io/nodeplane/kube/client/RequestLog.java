package io.nodeplane.kube.client;

import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.net.URI;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts requests under client-go's metric names, and logs when the API server goes away and returns. A process has one. */
public final class RequestLog {
    private static final Logger log = LoggerFactory.getLogger(RequestLog.class);

    private final Counter requests;
    private final Histogram durations;
    private final AtomicBoolean reachable = new AtomicBoolean(true);

    public RequestLog(PrometheusRegistry registry) {
        Meters meters = new Meters(registry);
        requests = meters.counter(
                "rest_client_requests_total",
                "Requests to the API server, by status, host and method",
                "code",
                "host",
                "method");
        durations = meters.histogram(
                "rest_client_request_duration_seconds",
                "Time until the API server answered",
                new double[] {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60},
                "host",
                "verb");
    }

    void answered(String method, URI url, long startNanos, int status) {
        count(method, url, startNanos, Integer.toString(status));
        if (!reachable.getAndSet(true)) {
            log.info("The API server at {} answers again", url.getAuthority());
        }
    }

    void failed(String method, URI url, long startNanos, String reason) {
        count(method, url, startNanos, "<error>");
        if (reachable.getAndSet(false)) {
            log.warn(
                    "Cannot reach the API server at {}; rules and pods stay as they are until it is back: {}",
                    url.getAuthority(),
                    reason);
        }
    }

    private void count(String method, URI url, long startNanos, String code) {
        requests.labelValues(code, url.getAuthority(), method).inc();
        durations.labelValues(url.getAuthority(), method).observe((System.nanoTime() - startNanos) / 1e9);
    }
}
