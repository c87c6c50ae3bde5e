package io.nodeplane.document;

import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Expands a document's aliases and merge keys into a plain tree.
 *
 * <p>A scalar stays text, and the field that receives it decides its type. YAML's own guesses would turn a port
 * named {@code no} into false and version {@code 1.30} into 1.3. The exception is a {@link SpelledInteger}.
 */
final class TreeBuilder {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    private final Document document;
    private final Warnings warnings;
    private final boolean readsSpelledIntegers;
    private int values;

    TreeBuilder(Document document, Warnings warnings, boolean readsSpelledIntegers) {
        this.readsSpelledIntegers = readsSpelledIntegers;
        this.document = document;
        this.warnings = warnings;
    }

    JsonNode build(YamlNode node) throws DocumentException {
        if (++values > DocumentLimits.OBJECT_VALUES) {
            throw document.problem("the object holds more than " + DocumentLimits.OBJECT_VALUES
                    + " values once its aliases are expanded");
        }
        return switch (node) {
            case YamlNode.Scalar scalar ->
                scalar.text() == null ? NODES.nullNode() : valueOf(scalar.text(), scalar.quoted());
            case YamlNode.Sequence sequence -> {
                ArrayNode list = NODES.arrayNode();
                for (YamlNode item : sequence.items()) {
                    list.add(build(item));
                }
                yield list;
            }
            case YamlNode.Mapping mapping -> buildMapping(mapping);
        };
    }

    private JsonNode valueOf(String text, boolean quoted) {
        Optional<SpelledInteger> number = readsSpelledIntegers && !quoted ? SpelledInteger.of(text) : Optional.empty();
        return number.isPresent() ? number.get() : NODES.stringNode(text);
    }

    private ObjectNode buildMapping(YamlNode.Mapping mapping) throws DocumentException {
        ObjectNode fields = NODES.objectNode();
        for (YamlNode.Field field : mapping.fields()) {
            if (fields.replace(field.name(), build(field.value())) != null) {
                warnings.add(() -> document.problem(field.line(), field.name() + " is set twice; the last one counts"));
            }
        }
        for (YamlNode.Mapping source : mapping.merged()) {
            build(source).properties().forEach(field -> fields.putIfAbsent(field.getKey(), field.getValue()));
        }
        // As in Kubernetes, a null field is an absent one.
        fields.removeNulls();
        return fields;
    }
}
