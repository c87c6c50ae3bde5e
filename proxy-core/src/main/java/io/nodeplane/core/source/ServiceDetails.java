package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/**
 * What a proxy has no need to keep of a Service, and fetches to explain it.
 *
 * @param targetPorts a number or a name, by the name of the Service's port
 * @param pods their names, by address
 */
public record ServiceDetails(Map<String, String> selector, Map<String, String> targetPorts, Map<String, String> pods) {
    /** It uses lists, as a proxy has no right to get. Empty if there is no such Service. */
    static Optional<ServiceDetails> fetch(ApiClient api, ObjectName name) throws IOException, InterruptedException {
        JsonNode spec = api.get(
                        ApiClient.path(
                                "/api/v1/namespaces/%s/services?fieldSelector=%s",
                                name.namespace(), "metadata.name=" + name.name()),
                        JsonNode.class)
                .at("/items/0/spec");
        if (spec.isMissingNode()) {
            return Optional.empty();
        }
        ServiceDetails details = new ServiceDetails(new TreeMap<>(), new HashMap<>(), new HashMap<>());
        spec.path("selector").forEachEntry((label, value) -> details.selector.put(label, value.asString("")));
        spec.path("ports")
                .forEach(port -> details.targetPorts.put(
                        port.path("name").asString(""), port.path("targetPort").asString("")));
        JsonNode slices = api.get(
                ApiClient.path(
                        "/apis/discovery.k8s.io/v1/namespaces/%s/endpointslices?labelSelector=%s",
                        name.namespace(), SliceObject.SERVICE_NAME_LABEL + "=" + name.name()),
                JsonNode.class);
        slices.path("items")
                .valueStream()
                .flatMap(slice -> slice.path("endpoints").valueStream())
                .filter(endpoint -> endpoint.at("/targetRef/kind").asString("").equals("Pod"))
                .forEach(endpoint -> details.pods.put(
                        endpoint.at("/addresses/0").asString(""),
                        endpoint.at("/targetRef/name").asString("")));
        return Optional.of(details);
    }
}
