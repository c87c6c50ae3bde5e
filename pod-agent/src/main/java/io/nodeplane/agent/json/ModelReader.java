package io.nodeplane.agent.json;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;

/** Reads one generated class and those in it, and leaves every other value to Jackson. */
final class ModelReader extends ValueDeserializer<Object> {
    private final ModelLayout layout;
    private final Map<String, Slot> slots = new HashMap<>();

    ModelReader(ModelLayout layout) {
        this.layout = layout;
        layout.properties().forEach(property -> slots.put(property.name(), new Slot(property)));
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context) {
        if (!parser.isExpectedStartObjectToken()) {
            return context.handleUnexpectedToken(layout.constructor().getDeclaringClass(), parser);
        }
        Object model = layout.create();
        for (String name = parser.nextName(); name != null; name = parser.nextName()) {
            parser.nextToken();
            Slot slot = slots.get(name);
            if (slot != null) {
                slot.read(parser, context, model);
            } else {
                layout.unknownOf(model).put(name, context.readValue(parser, Object.class));
            }
        }
        return model;
    }

    @Override
    public boolean isCachable() {
        return true;
    }

    private static ValueDeserializer<Object> readerOf(Type type, DeserializationContext context) {
        if (type instanceof ParameterizedType list && list.getRawType() == List.class) {
            return new ListReader(readerOf(list.getActualTypeArguments()[0], context));
        }
        ModelLayout nested =
                type instanceof Class<?> plain ? ModelLayout.of(plain).orElse(null) : null;
        return nested != null
                ? new ModelReader(nested)
                : context.findRootValueDeserializer(context.getTypeFactory().constructType(type));
    }

    private static final class Slot {
        private final ModelLayout.Property property;
        private volatile @Nullable ValueDeserializer<Object> reader;

        Slot(ModelLayout.Property property) {
            this.property = property;
        }

        void read(JsonParser parser, DeserializationContext context, Object model) {
            ValueDeserializer<Object> known = reader;
            if (known == null) {
                known = readerOf(property.type(), context);
                reader = known;
            }
            // Go writes an empty list as null where the field is required, so null keeps the field's default.
            if (!parser.hasToken(JsonToken.VALUE_NULL)) {
                property.field().set(model, known.deserialize(parser, context));
            }
        }
    }

    private static final class ListReader extends ValueDeserializer<Object> {
        private final ValueDeserializer<Object> elements;

        ListReader(ValueDeserializer<Object> elements) {
            this.elements = elements;
        }

        @Override
        public Object deserialize(JsonParser parser, DeserializationContext context) {
            if (!parser.isExpectedStartArrayToken()) {
                return context.handleUnexpectedToken(List.class, parser);
            }
            List<@Nullable Object> list = new ArrayList<>();
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                boolean isNull = parser.hasToken(JsonToken.VALUE_NULL);
                list.add(isNull ? elements.getNullValue(context) : elements.deserialize(parser, context));
            }
            return list;
        }
    }
}
