package io.nodeplane.lab.node;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import tools.jackson.databind.JsonNode;

/** Reads and writes YAML, and so JSON too. */
public final class Documents {
    private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

    private Documents() {}

    public static JsonNode parse(String text) {
        return parse(text, JsonNode.class);
    }

    public static <T> T parse(String text, Class<T> type) {
        // Without the comment, a document that starts with a brace would have to be strict JSON.
        return SERIALIZATION.unmarshal("# YAML\n" + text, type);
    }

    public static String yaml(Object document) {
        return SERIALIZATION.asYaml(document);
    }

    public static String json(Object document) {
        return SERIALIZATION.asJson(document);
    }
}
