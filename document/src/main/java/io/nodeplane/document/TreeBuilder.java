package io.nodeplane.document;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Expands a document's aliases and merge keys into a plain tree.
 *
 * <p>Every scalar stays text, and the field that receives it decides its type. YAML's own guesses would turn a port
 * named {@code no} into false and version {@code 1.30} into 1.3.
 */
final class TreeBuilder {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final int DEEPEST = 100;
    private static final int MOST_VALUES = 1_000_000;

    private final Document document;
    private final Consumer<String> warnings;
    private int values;

    TreeBuilder(Document document, Consumer<String> warnings) {
        this.document = document;
        this.warnings = warnings;
    }

    JsonNode build(Node root) throws DocumentException {
        return build(root, 0);
    }

    private JsonNode build(Node node, int depth) throws DocumentException {
        if (depth > DEEPEST) {
            throw document.problem(node, "nested more than " + DEEPEST + " levels deep");
        }
        if (++values > MOST_VALUES) {
            throw document.problem(
                    "the object holds more than " + MOST_VALUES + " values once its aliases are expanded");
        }
        return switch (node) {
            case ScalarNode scalar -> Document.isNull(scalar) ? NODES.nullNode() : NODES.stringNode(scalar.getValue());
            case SequenceNode sequence -> {
                ArrayNode list = NODES.arrayNode();
                for (Node item : sequence.getValue()) {
                    list.add(build(item, depth + 1));
                }
                yield list;
            }
            case MappingNode mapping -> buildMapping(mapping, depth);
            default -> throw document.problem(node, "an alias here refers to nothing");
        };
    }

    private ObjectNode buildMapping(MappingNode mapping, int depth) throws DocumentException {
        ObjectNode fields = NODES.objectNode();
        List<Node> sources = new ArrayList<>();
        for (NodeTuple entry : mapping.getValue()) {
            if (Document.isMerge(entry)) {
                sources.addAll(Document.merged(entry));
            } else if (!(entry.getKeyNode() instanceof ScalarNode key)) {
                throw document.problem(entry.getKeyNode(), "a field name must be plain text");
            } else if (fields.replace(key.getValue(), build(entry.getValueNode(), depth + 1)) != null) {
                warnings.accept(
                        String.valueOf(document.problem(key, key.getValue() + " is set twice; the last one counts")
                                .getMessage()));
            }
        }
        for (Node source : sources) {
            if (!(build(source, depth + 1) instanceof ObjectNode inherited)) {
                throw document.problem(source, "<< can merge only mappings");
            }
            inherited.properties().forEach(field -> fields.putIfAbsent(field.getKey(), field.getValue()));
        }
        // As in Kubernetes, a null field is an absent one.
        fields.removeNulls();
        return fields;
    }
}
