package io.nodeplane.core.health;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.nodeplane.http.Handler;
import io.nodeplane.http.Response;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Instant;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** {@code /healthz}, {@code /livez} and {@code /readyz}. */
public final class HealthRoutes {
    private record FamilyStatus(String lastUpdated, boolean healthy) {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    private record Body(
            String lastUpdated,
            String currentTime,
            @Nullable Boolean nodeEligible,
            boolean healthy,
            Map<String, FamilyStatus> status) {}

    private final ProxyHealth health;
    private final Counter healthzAnswers;
    private final Counter livezAnswers;

    public HealthRoutes(ProxyHealth health, PrometheusRegistry registry) {
        this.health = health;
        this.healthzAnswers = answers("healthz", registry);
        this.livezAnswers = answers("livez", registry);
    }

    public Handler handler() {
        return Handler.routes(Map.of(
                "/healthz", () -> answer(true, healthzAnswers),
                "/livez", () -> answer(false, livezAnswers),
                "/readyz", this::readiness));
    }

    public Response readiness() {
        return health.isReadyOrStandingBy()
                ? Response.text(200, "ok")
                : Response.text(503, "the first sync has not finished");
    }

    private Response answer(boolean considerNode, Counter answers) {
        ProxyHealth.Report report = health.report();
        boolean good = report.healthy() && (report.nodeEligible() || !considerNode);
        Instant now = Instant.now();
        Instant lastUpdated = report.families().values().stream()
                .map(ProxyHealth.FamilyReport::lastUpdated)
                .max(Comparator.naturalOrder())
                .orElse(ProxyHealth.NEVER);
        Map<String, FamilyStatus> status = new TreeMap<>();
        report.families()
                .forEach((family, its) -> status.put(
                        family.toString(), new FamilyStatus(its.lastUpdated().toString(), its.healthy())));
        Body body = new Body(
                (good ? now : lastUpdated).toString(),
                now.toString(),
                considerNode ? report.nodeEligible() : null,
                report.healthy(),
                status);

        int code = good ? 200 : 503;
        answers.labelValues(Integer.toString(code)).inc();
        return Response.json(code, JsonMapper.shared().writeValueAsString(body));
    }

    private static Counter answers(String route, PrometheusRegistry registry) {
        return new Meters(registry)
                .counter("kubeproxy_proxy_" + route + "_total", "Answers on /" + route + ", by HTTP status", "code");
    }
}
