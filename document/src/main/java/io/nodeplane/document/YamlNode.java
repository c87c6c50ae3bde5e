package io.nodeplane.document;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A value of a file. SnakeYAML's own nodes take five times the memory, too much for a cluster's worth of Services. */
sealed interface YamlNode {
    int line();

    /** The text is null for YAML's null. */
    record Scalar(int line, @Nullable String text, boolean quoted) implements YamlNode {}

    record Sequence(int line, List<YamlNode> items) implements YamlNode {}

    /** Of the mappings that its merge keys pull in, the first wins. */
    record Mapping(int line, List<Field> fields, List<Mapping> merged) implements YamlNode {
        Map<String, Field> byName() {
            Map<String, Field> all = new LinkedHashMap<>();
            merged.reversed().forEach(source -> all.putAll(source.byName()));
            fields.forEach(field -> all.put(field.name(), field));
            return all;
        }

        Optional<YamlNode> get(String name) {
            for (Field field : fields.reversed()) {
                if (field.name().equals(name)) {
                    return Optional.of(field.value());
                }
            }
            return merged.stream().flatMap(source -> source.get(name).stream()).findFirst();
        }
    }

    record Field(int line, String name, YamlNode value) {}

    static YamlNode of(@Nullable Object value) {
        return switch (value) {
            case null -> new Scalar(0, null, false);
            case List<?> items ->
                new Sequence(0, items.stream().map(YamlNode::of).toList());
            case Map<?, ?> entries -> {
                List<Field> fields = entries.entrySet().stream()
                        .map(entry -> new Field(0, String.valueOf(entry.getKey()), of(entry.getValue())))
                        .toList();
                yield new Mapping(0, fields, List.of());
            }
            default -> new Scalar(0, value.toString(), false);
        };
    }

    /** Applies a JSON merge patch (RFC 7386). A null stays in the result, where it counts as absent. */
    static YamlNode patch(YamlNode base, YamlNode patch) {
        if (!(base instanceof Mapping below && patch instanceof Mapping above)) {
            return patch;
        }
        Map<String, Field> fields = below.byName();
        above.byName()
                .forEach((name, field) -> fields.merge(
                        name, field, (old, _) -> new Field(field.line(), name, patch(old.value(), field.value()))));
        return new Mapping(below.line(), List.copyOf(fields.values()), List.of());
    }

    default boolean isNull() {
        return this instanceof Scalar scalar && scalar.text() == null;
    }
}
