package io.nodeplane.document;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * A YAML or JSON value that remembers where it stands in its file.
 *
 * <p>A field is named by its path, with list positions as numbers: {@code spec.ports.0.port}.
 */
public final class Document {
    private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");

    private final String origin;
    private final Node root;

    Document(String origin, Node root) {
        this.origin = origin;
        this.root = root;
    }

    /** The text of a field, or empty if it is absent or not a plain value. */
    public String text(String path) {
        return find(path).orElse(null) instanceof ScalarNode scalar && !isNull(scalar) ? scalar.getValue() : "";
    }

    public boolean isMapping() {
        return root instanceof MappingNode;
    }

    /** The elements of a list field. */
    public List<Document> items(String path) throws DocumentException {
        Node list = find(path).orElse(null);
        if (list instanceof SequenceNode sequence) {
            return sequence.getValue().stream()
                    .map(item -> new Document(origin, item))
                    .toList();
        }
        if (list == null || isNull(list)) {
            return List.of();
        }
        throw problem(path, "expected a list");
    }

    /** Binds the document to a type, passing over the fields that the type lacks. */
    public <T> T bind(Class<T> type) throws DocumentException {
        return Binder.bind(this, new TreeBuilder(this, _ -> {}).build(root), type, _ -> {});
    }

    /** Binds the document to a type, with a warning for each unknown or repeated field. */
    public <T> T bindStrictly(Class<T> type, Consumer<String> warnings) throws DocumentException {
        return Binder.bind(this, new TreeBuilder(this, warnings).build(root), type, warnings);
    }

    public DocumentException problem(String problem) {
        return problem(root, problem);
    }

    /** A complaint about a field, on its line or that of the nearest enclosing field that exists. */
    public DocumentException problem(String path, String problem) {
        Node nearest = root;
        for (String step : steps(path)) {
            Node next = child(nearest, step, true).orElse(null);
            if (next == null) {
                break;
            }
            nearest = next;
        }
        return problem(nearest, path.isEmpty() ? problem : path.replaceAll("\\.(\\d+)\\b", "[$1]") + ": " + problem);
    }

    DocumentException problem(Node at, String problem) {
        return new DocumentException(
                origin, at.getStartMark().map(Mark::getLine).orElse(0) + 1, problem);
    }

    static boolean isNull(Node node) {
        return node instanceof ScalarNode scalar && scalar.isPlain() && NULLS.contains(scalar.getValue());
    }

    static boolean isMerge(NodeTuple entry) {
        return entry.getKeyNode() instanceof ScalarNode key
                && key.isPlain()
                && key.getValue().equals("<<");
    }

    /** The mappings that a merge key pulls in, the one that wins first. */
    static List<Node> merged(NodeTuple merge) {
        return merge.getValueNode() instanceof SequenceNode several
                ? several.getValue()
                : List.of(merge.getValueNode());
    }

    private Optional<Node> find(String path) {
        Optional<Node> node = Optional.of(root);
        for (String step : steps(path)) {
            node = node.flatMap(parent -> child(parent, step, true));
        }
        return node;
    }

    private static List<String> steps(String path) {
        return path.isEmpty() ? List.of() : List.of(path.split("\\.", -1));
    }

    private static Optional<Node> child(Node parent, String step, boolean followMerges) {
        if (parent instanceof SequenceNode sequence && step.matches("\\d{1,9}")) {
            return sequence.getValue().stream().skip(Integer.parseInt(step)).findFirst();
        }
        if (!(parent instanceof MappingNode mapping)) {
            return Optional.empty();
        }
        return mapping.getValue().reversed().stream()
                .filter(entry -> entry.getKeyNode() instanceof ScalarNode key
                        && key.getValue().equals(step))
                .map(NodeTuple::getValueNode)
                .findFirst()
                .or(() -> mapping.getValue().stream()
                        .filter(entry -> followMerges && isMerge(entry))
                        .flatMap(entry -> merged(entry).stream())
                        .flatMap(source -> child(source, step, false).stream())
                        .findFirst());
    }
}
