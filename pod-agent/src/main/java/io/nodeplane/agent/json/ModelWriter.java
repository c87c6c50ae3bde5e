package io.nodeplane.agent.json;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;

/** Writes one generated class and those in it, and leaves every other value to Jackson. */
final class ModelWriter extends ValueSerializer<Object> {
    private final ModelLayout layout;

    ModelWriter(ModelLayout layout) {
        this.layout = layout;
    }

    @Override
    public void serialize(Object model, JsonGenerator out, SerializationContext context) {
        out.writeStartObject(model);
        for (ModelLayout.Property property : layout.properties()) {
            Object value = property.field().get(model);
            if (value != null && !(property.omitEmpty() && isEmpty(value))) {
                write(value, out.writeName(property.name()), context);
            }
        }
        layout.unknownOf(model).forEach((name, value) -> write(value, out.writeName(name), context));
        out.writeEndObject();
    }

    private static void write(@Nullable Object value, JsonGenerator out, SerializationContext context) {
        ModelLayout nested =
                value == null ? null : ModelLayout.of(value.getClass()).orElse(null);
        if (value instanceof List<?> list) {
            out.writeStartArray(list);
            list.forEach(element -> write(element, out, context));
            out.writeEndArray();
        } else if (value != null && nested != null) {
            new ModelWriter(nested).serialize(value, out, context);
        } else {
            context.writeValue(out, value);
        }
    }

    private static boolean isEmpty(Object value) {
        return value instanceof List<?> list ? list.isEmpty() : ((Map<?, ?>) value).isEmpty();
    }
}
