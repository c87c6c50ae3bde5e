package io.nodeplane.document;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.deser.DeserializationProblemHandler;
import tools.jackson.databind.exc.InvalidNullException;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.json.JsonMapper;

/** Binds a tree of text values to a type, and puts Jackson's complaints into an operator's words. */
final class Binder {
    /** Kubernetes reads YAML 1.1, which has these spellings. */
    private static final Set<String> TRUE = Set.of("true", "yes", "y", "on");

    private static final Set<String> FALSE = Set.of("false", "no", "n", "off");

    static final Binder YAML_1_1 = new Binder(true);

    /** Reads {@code 0440} as decimal 440, as the first release did. */
    static final Binder DECIMAL = new Binder(false);

    final boolean readsSpelledIntegers;
    private final JsonMapper mapper;

    /** Receives the path of each unknown field. */
    private interface UnknownFields extends Consumer<String> {}

    private Binder(boolean readsSpelledIntegers) {
        this.readsSpelledIntegers = readsSpelledIntegers;
        this.mapper = JsonMapper.builder()
                .changeDefaultNullHandling(_ -> JsonSetter.Value.forContentNulls(Nulls.FAIL))
                .addHandler(new Leniency())
                .addModules(readsSpelledIntegers ? List.of(new ScalarModule()) : List.of())
                .build();
    }

    <T> T bind(Document document, JsonNode tree, Class<T> type, Warnings warnings) throws DocumentException {
        UnknownFields unknown = path -> warnings.add(() -> document.problem(path, "unknown field, ignored"));
        try {
            return mapper.readerFor(type)
                    .withAttribute(JsonNode.class, tree)
                    .withAttribute(UnknownFields.class, unknown)
                    .readValue(tree);
        } catch (JacksonException e) {
            String path = e.getPath().stream()
                    .map(step ->
                            step.getPropertyName() != null ? step.getPropertyName() : Integer.toString(step.getIndex()))
                    .collect(joining("."));
            throw document.problem(path, explain(e, document.text(path)));
        }
    }

    private static String explain(JacksonException failure, String value) {
        if (failure instanceof InvalidNullException) {
            return "an entry is empty";
        }
        if (failure instanceof MismatchedInputException mismatch && mismatch.getTargetType() != null) {
            return "expected " + describe(mismatch.getTargetType()) + (value.isEmpty() ? "" : ", not \"" + value + '"');
        }
        return failure.getCause() instanceof IllegalArgumentException cause
                ? String.valueOf(cause.getMessage())
                : failure.getOriginalMessage();
    }

    private static String describe(Class<?> type) {
        if (type == boolean.class || type == Boolean.class) {
            return "true or false";
        }
        if (type == int.class || type == Integer.class) {
            return "a whole number";
        }
        if (type.isPrimitive() || Number.class.isAssignableFrom(type)) {
            return "a number";
        }
        if (Collection.class.isAssignableFrom(type)) {
            return "a list";
        }
        return type == String.class ? "text" : "a mapping of fields";
    }

    private static final class Leniency extends DeserializationProblemHandler {
        @Override
        public boolean handleUnknownProperty(
                DeserializationContext context,
                JsonParser parser,
                ValueDeserializer<?> deserializer,
                Object bean,
                String name) {
            if (context.getAttribute(UnknownFields.class) instanceof UnknownFields unknown) {
                unknown.accept(parser.streamReadContext()
                        .pathAsPointer()
                        .toString()
                        .replaceFirst("^/", "")
                        .replace('/', '.'));
            }
            parser.skipChildren();
            return true;
        }

        @Override
        public Object handleWeirdStringValue(
                DeserializationContext context, Class<?> type, String value, String message) {
            // Kubernetes turns YAML into JSON first, where 30.0 and 3e1 become 30.
            if (value.matches("[+-]?\\d{1,9}(\\.0*)?([eE]\\+?\\d)?")) {
                long whole = new BigDecimal(value).longValueExact();
                if (type == long.class || type == Long.class) {
                    return whole;
                }
                if ((type == int.class || type == Integer.class) && whole == (int) whole) {
                    return (int) whole;
                }
            }
            String word = value.toLowerCase(Locale.ROOT);
            boolean wantsBoolean = type == boolean.class || type == Boolean.class;
            return wantsBoolean && (TRUE.contains(word) || FALSE.contains(word)) ? TRUE.contains(word) : NOT_HANDLED;
        }
    }
}
