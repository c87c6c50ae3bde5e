package io.nodeplane.daemon;

import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.kube.client.RequestLog;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import tools.jackson.databind.json.JsonMapper;

/** Makes this process's clients, which count their requests together. Making one sends no request. */
final class ApiClients {
    private final RequestLog requests;

    ApiClients(PrometheusRegistry registry) {
        this.requests = new RequestLog(registry);
    }

    ApiClient create(ClientConfig config, JsonMapper mapper) throws IOException {
        return new ApiClient(config, "nodeplane/" + Main.version(), mapper, requests);
    }
}
