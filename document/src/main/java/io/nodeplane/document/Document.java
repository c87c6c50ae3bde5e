package io.nodeplane.document;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A YAML or JSON value that remembers where it stands in its file.
 *
 * <p>A field is named by its path, with list positions as numbers: {@code spec.ports.0.port}.
 */
public final class Document {
    private final String origin;
    private final YamlNode root;

    Document(String origin, YamlNode root) {
        this.origin = origin;
        this.root = root;
    }

    /** A document that comes from no file, and so has no lines, with one field. The value is a text, a list or a map of those, or null. */
    public static Document ofField(String origin, String path, @Nullable Object value) {
        YamlNode node = YamlNode.of(value);
        for (String step : steps(path).reversed()) {
            node = new YamlNode.Mapping(0, List.of(new YamlNode.Field(0, step, node)), List.of());
        }
        return new Document(origin, node);
    }

    public boolean has(String path) {
        return find(path).filter(value -> !value.isNull()).isPresent();
    }

    /** The text of a field, or empty if it is absent or not a plain value. */
    public String text(String path) {
        return find(path).orElse(null) instanceof YamlNode.Scalar scalar ? requireNonNullElse(scalar.text(), "") : "";
    }

    public boolean isMapping() {
        return root instanceof YamlNode.Mapping;
    }

    /** The elements of a list field. */
    public List<Document> items(String path) throws DocumentException {
        YamlNode list = find(path).orElse(null);
        if (list instanceof YamlNode.Sequence sequence) {
            return sequence.items().stream()
                    .map(item -> new Document(origin, item))
                    .toList();
        }
        if (list == null || list.isNull()) {
            return List.of();
        }
        throw problem(path, "expected a list");
    }

    /** Binds the document to a type, passing over the fields that the type lacks. */
    public <T> T bind(Class<T> type) throws DocumentException {
        return bind(type, new Warnings(0, _ -> {}), Binder.YAML_1_1);
    }

    /** Binds the document to a type, with a warning for each unknown or repeated field. */
    public <T> T bindStrictly(Class<T> type, Consumer<String> warnings) throws DocumentException {
        return bind(type, new Warnings(DocumentLimits.WARNINGS, warnings), Binder.YAML_1_1);
    }

    /**
     * Like {@link #bind}, but reads {@code 0440} as decimal 440, to reproduce what the first release derived from a
     * file.
     */
    public <T> T bindAsDecimal(Class<T> type) throws DocumentException {
        return bind(type, new Warnings(0, _ -> {}), Binder.DECIMAL);
    }

    /**
     * Applies a merge patch: mappings are merged, a null removes its field, and all else replaces. Line numbers in the
     * result may refer to either file.
     */
    public Document patchedBy(Document patch) {
        return new Document(origin, YamlNode.patch(root, patch.root));
    }

    private <T> T bind(Class<T> type, Warnings warnings, Binder binder) throws DocumentException {
        if (root.isNull()) {
            throw problem("an entry is empty");
        }
        return binder.bind(
                this, new TreeBuilder(this, warnings, binder.readsSpelledIntegers).build(root), type, warnings);
    }

    public DocumentException problem(String problem) {
        return problem(root.line(), problem);
    }

    /** A complaint about a field, on its line or that of the nearest enclosing field that exists. */
    public DocumentException problem(String path, String problem) {
        YamlNode nearest = root;
        for (String step : steps(path)) {
            YamlNode next = child(nearest, step).orElse(null);
            if (next == null) {
                break;
            }
            nearest = next;
        }
        return problem(
                nearest.line(), path.isEmpty() ? problem : path.replaceAll("\\.(\\d+)\\b", "[$1]") + ": " + problem);
    }

    /** Throws a complaint about the field unless the condition holds. */
    public void require(boolean holds, String path, String problem) throws DocumentException {
        if (!holds) {
            throw problem(path, problem);
        }
    }

    DocumentException problem(int line, String problem) {
        return new DocumentException(origin, line, problem);
    }

    private Optional<YamlNode> find(String path) {
        Optional<YamlNode> node = Optional.of(root);
        for (String step : steps(path)) {
            node = node.flatMap(parent -> child(parent, step));
        }
        return node;
    }

    private static List<String> steps(String path) {
        return path.isEmpty() ? List.of() : List.of(path.split("\\.", -1));
    }

    private static Optional<YamlNode> child(YamlNode parent, String step) {
        return switch (parent) {
            case YamlNode.Mapping mapping -> mapping.get(step);
            case YamlNode.Sequence sequence
            when step.matches("\\d{1,9}") ->
                sequence.items().stream().skip(Integer.parseInt(step)).findFirst();
            default -> Optional.empty();
        };
    }
}
