package io.nodeplane.agent.json;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;
import tools.jackson.databind.annotation.JsonSerialize;

/**
 * The fields of one of fabric8's generated classes.
 *
 * @param properties in the order in which they are written
 * @param unknown the map that takes the fields which the class lacks
 */
record ModelLayout(Constructor<?> constructor, List<Property> properties, VarHandle unknown) {
    private static final String MODELS = "io.fabric8.kubernetes.api.model.";
    private static final String UNKNOWN = "additionalProperties";
    private static final Set<Class<?>> PLAIN =
            Set.of(String.class, Boolean.class, Integer.class, Long.class, List.class, Map.class);

    private static final ClassValue<Optional<ModelLayout>> KNOWN = new ClassValue<>() {
        @Override
        protected Optional<ModelLayout> computeValue(Class<?> type) {
            try {
                return inspect(type);
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("fabric8 has changed the fields of " + type.getName(), e);
            }
        }
    };

    record Property(String name, Type type, VarHandle field, boolean omitEmpty) {}

    /** Empty for any class that has more to it than plain fields. */
    static Optional<ModelLayout> of(Class<?> type) {
        return type.getName().startsWith(MODELS) ? KNOWN.get(type) : Optional.empty();
    }

    Object create() {
        try {
            return constructor.newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot call " + constructor, e);
        }
    }

    @SuppressWarnings("unchecked") // Every generated class declares it so.
    Map<String, Object> unknownOf(Object model) {
        Object map = unknown.get(model);
        return (Map<String, Object>) map;
    }

    private static Optional<ModelLayout> inspect(Class<?> type) throws ReflectiveOperationException {
        JsonPropertyOrder order = type.getAnnotation(JsonPropertyOrder.class);
        JsonInclude inclusion = type.getAnnotation(JsonInclude.class);
        if (type.getSuperclass() != Object.class
                || order == null
                || inclusion == null
                || inclusion.value() != JsonInclude.Include.NON_NULL) {
            return Optional.empty();
        }
        JsonDeserialize reader = type.getAnnotation(JsonDeserialize.class);
        if (reader == null
                || reader.using() != ValueDeserializer.None.class
                || type.isAnnotationPresent(JsonSerialize.class)) {
            return Optional.empty();
        }
        MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(type, MethodHandles.lookup());
        List<Property> properties = new ArrayList<>();
        for (Field field : type.getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers()) || field.getName().equals(UNKNOWN)) {
                continue;
            }
            JsonProperty name = field.getAnnotation(JsonProperty.class);
            JsonInclude own = field.getAnnotation(JsonInclude.class);
            boolean omitEmpty = own != null
                    && own.value() == JsonInclude.Include.NON_EMPTY
                    && (field.getType() == List.class || field.getType() == Map.class);
            boolean plain =
                    PLAIN.contains(field.getType()) || field.getType().getName().startsWith(MODELS);
            if (name == null || !plain || field.getAnnotations().length != (omitEmpty ? 2 : 1)) {
                return Optional.empty();
            }
            properties.add(
                    new Property(name.value(), field.getGenericType(), lookup.unreflectVarHandle(field), omitEmpty));
        }
        List<String> names = List.of(order.value());
        properties.sort(Comparator.comparingInt(property -> names.indexOf(property.name())));
        return Optional.of(new ModelLayout(
                type.getConstructor(), List.copyOf(properties), lookup.findVarHandle(type, UNKNOWN, Map.class)));
    }
}
