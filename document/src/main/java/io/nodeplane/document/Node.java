package io.nodeplane.document;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A value of a file. SnakeYAML's own nodes take five times the memory, too much for a cluster's worth of Services. */
sealed interface Node {
    int line();

    /** @param text null for YAML's null */
    record Scalar(int line, @Nullable String text) implements Node {}

    record Sequence(int line, List<Node> items) implements Node {}

    /** @param merged what its merge keys pull in, the one that wins first */
    record Mapping(int line, List<Field> fields, List<Mapping> merged) implements Node {
        Optional<Node> get(String name) {
            for (Field field : fields.reversed()) {
                if (field.name().equals(name)) {
                    return Optional.of(field.value());
                }
            }
            return merged.stream().flatMap(source -> source.get(name).stream()).findFirst();
        }
    }

    record Field(int line, String name, Node value) {}

    default boolean isNull() {
        return this instanceof Scalar scalar && scalar.text() == null;
    }
}
