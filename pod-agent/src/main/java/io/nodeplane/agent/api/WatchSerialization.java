package io.nodeplane.agent.api;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.nodeplane.agent.spec.Json;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

/** How the agent's client decodes lists and watch events. fabric8 would load every class it knows to pick one by kind. */
public final class WatchSerialization extends KubernetesSerialization {
    private static final Map<String, Class<?>> KINDS = Map.of(
            "Pod",
            Pod.class,
            "Node",
            Node.class,
            "Service",
            Service.class,
            "ConfigMap",
            ConfigMap.class,
            "Secret",
            Secret.class);

    public WatchSerialization() {
        super(Json.MAPPER, false);
    }

    /** fabric8's own would make a second mapper, with a second copy of all that a mapper learns. */
    @Override
    protected ObjectMapper configureMapper(ObjectMapper mapper) {
        return mapper;
    }

    @Override
    public <T> T unmarshal(String json, Class<T> type) {
        if (type != WatchEvent.class) {
            return super.unmarshal(json, type);
        }
        JsonNode event = Json.MAPPER.readTree(json);
        JsonNode object = event.path("object");
        Object decoded = Json.MAPPER.treeToValue(
                object, KINDS.getOrDefault(object.path("kind").asString(""), Status.class));
        return type.cast(new WatchEvent(decoded, event.path("type").asString()));
    }
}
