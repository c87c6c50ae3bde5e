package io.nodeplane.agent.json;

import java.io.IOException;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Converts API objects. */
public final class Json {
    public static final JsonMapper MAPPER =
            JsonMapper.builder().addModule(new ModelModule()).build();

    private Json() {}

    public static String write(Object value) {
        return MAPPER.writeValueAsString(value);
    }

    public static <T> T read(String json, Class<T> type) throws IOException {
        try {
            return MAPPER.readValue(json, type);
        } catch (JacksonException e) {
            // Jackson's own message would quote the text, which may be secret.
            throw new IOException("the JSON is not a valid " + type.getSimpleName(), e);
        }
    }

    /** A deep copy, which may be of another type with the same fields. */
    public static <T> T copy(Object value, Class<T> type) {
        return MAPPER.treeToValue(MAPPER.valueToTree(value), type);
    }

    /** A copy of the base, in which each field that is set in the patch has the patch's value. */
    public static <T> T merge(T base, T patch, Class<T> type) {
        ObjectNode fields = MAPPER.valueToTree(base);
        return MAPPER.treeToValue(fields.setAll(MAPPER.<ObjectNode>valueToTree(patch)), type);
    }

    /** The names of the fields that are set. */
    public static List<String> fieldsOf(Object value) {
        return List.copyOf(MAPPER.valueToTree(value).propertyNames());
    }
}
