package io.nodeplane.daemon.api;

import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.net.URI;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;

/** The lists and watches of a client that has one informer for each resource, as the proxy's does. */
final class Watches {
    private final ConcurrentMap<String, WatchedResource> byPath = new ConcurrentHashMap<>();

    Watches(PrometheusRegistry registry) {
        GaugeWithCallback.builder()
                .name("nodeplane_api_server_up")
                .help("1 while the proxy can list and watch all that it needs")
                .callback(gauge -> gauge.call(areUp() ? 1 : 0))
                .register(registry);
    }

    WatchedResource at(URI url) {
        return byPath.computeIfAbsent(
                url.getPath(), path -> new WatchedResource(path.substring(path.lastIndexOf('/') + 1)));
    }

    boolean areUp() {
        return !byPath.isEmpty() && byPath.values().stream().allMatch(WatchedResource::isUp);
    }
}
