package io.nodeplane.document;

import static java.util.Objects.requireNonNullElse;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.LineNumberReader;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.events.SequenceStartEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.parser.Parser;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * Makes nodes of the parser's events, and stops at the first limit.
 *
 * <p>An alias counts against the limits at its expanded size, so no later walk over the nodes can cost more than the
 * limits allow.
 */
final class Composer {
    private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");
    private static final int MOST_ANCHORS = 100_000;
    private static final int SHARED_TEXTS = 4096;

    /** Common in text copied from a web page. It looks like indentation, but YAML treats it as a letter. */
    private static final char NO_BREAK_SPACE = '\u00A0';

    private static final String NO_BREAK_ADVICE = " holds a no-break space (U+00A0); replace it with a plain one";

    /** Concatenated files have one at the start of each part. The reader drops only the first. */
    private static final char BYTE_ORDER_MARK = '\uFEFF';

    private static final String MARK_ADVICE = " holds a byte order mark (U+FEFF); remove it";

    private record Anchored(YamlNode node, long values, long characters, int height) {}

    private final String origin;
    private final byte[] bytes;
    private final YamlUnicodeReader unicode;
    private final BoundedReader text;
    private final Parser parser;
    private final Map<Anchor, Anchored> anchors = new HashMap<>();
    private final List<Anchor> enclosing = new ArrayList<>();

    /** Interns strings, as most of a long file repeats the words of its first objects. */
    private final Map<String, String> shared = new HashMap<>();

    private long values;
    private long characters;
    private int deepest;
    private int line = 1;

    Composer(String origin, byte[] bytes) {
        this.origin = origin;
        this.bytes = bytes;
        this.unicode = new YamlUnicodeReader(new ByteArrayInputStream(bytes));
        this.text = new BoundedReader(unicode);
        // The scanner copies all of a long word for each buffer that it reads.
        LoadSettings settings = LoadSettings.builder()
                .setBufferSize(Math.clamp(bytes.length / 32, 1024, 32 << 10))
                .setCodePointLimit(Integer.MAX_VALUE)
                .build();
        this.parser = new ParserImpl(settings, new StreamReader(settings, text));
    }

    /** The file's documents, without the empty ones. */
    List<Document> documents() throws DocumentException {
        List<Document> documents = new ArrayList<>();
        for (Event event = next(); event.getEventId() != Event.ID.StreamEnd; event = next()) {
            if (event instanceof NodeEvent start) {
                YamlNode root = compose(start, 0);
                anchors.clear();
                if (!root.isNull()) {
                    documents.add(new Document(origin, root));
                }
            }
        }
        return documents;
    }

    private YamlNode compose(NodeEvent event, int depth) throws DocumentException {
        if (event instanceof AliasEvent alias) {
            return resolve(alias.getAlias(), depth);
        }
        if (event.getAnchor().isEmpty()) {
            return content(event, depth);
        }
        if (anchors.size() == MOST_ANCHORS) {
            throw problem("the document has more than " + MOST_ANCHORS + " anchors; split it");
        }
        long valuesBefore = values;
        long charactersBefore = characters;
        int deepestBefore = deepest;
        deepest = depth;
        enclosing.add(event.getAnchor().get());
        YamlNode node = content(event, depth);
        anchors.put(
                enclosing.removeLast(),
                new Anchored(node, values - valuesBefore, characters - charactersBefore, deepest - depth));
        deepest = Math.max(deepest, deepestBefore);
        return node;
    }

    private YamlNode resolve(Anchor name, int depth) throws DocumentException {
        Anchored target = anchors.get(name);
        if (target == null) {
            throw problem(
                    enclosing.contains(name)
                            ? "the alias " + name + " is nested in its own anchor"
                            : "found undefined alias " + name);
        }
        charge(target.values(), target.characters(), depth + target.height());
        return target.node();
    }

    private YamlNode content(NodeEvent event, int depth) throws DocumentException {
        if (event instanceof ScalarEvent scalar) {
            charge(1, scalar.getValue().length(), depth);
            return new YamlNode.Scalar(
                    line,
                    scalar.isPlain() && NULLS.contains(scalar.getValue()) ? null : share(scalar.getValue()),
                    !scalar.isPlain());
        }
        charge(1, 0, depth);
        return event instanceof SequenceStartEvent ? sequence(depth) : mapping(depth);
    }

    private YamlNode sequence(int depth) throws DocumentException {
        int start = line;
        List<YamlNode> items = new ArrayList<>();
        while (next() instanceof NodeEvent item) {
            items.add(compose(item, depth + 1));
        }
        return new YamlNode.Sequence(start, List.copyOf(items));
    }

    private YamlNode mapping(int depth) throws DocumentException {
        int start = line;
        List<YamlNode.Field> fields = new ArrayList<>();
        List<YamlNode.Mapping> merged = new ArrayList<>();
        while (next() instanceof NodeEvent key) {
            int keyLine = line;
            if (!(compose(key, depth + 1) instanceof YamlNode.Scalar name)) {
                throw new DocumentException(origin, keyLine, "a field name must be plain text");
            }
            String spelling = key instanceof ScalarEvent written ? written.getValue() : "";
            boolean plain = key instanceof ScalarEvent written && written.isPlain();
            if (plain && spelling.indexOf(NO_BREAK_SPACE) >= 0) {
                throw problem("a field name" + NO_BREAK_ADVICE);
            }
            YamlNode value = compose((NodeEvent) next(), depth + 1);
            if (plain && spelling.equals("<<")) {
                merged.addAll(sources(value, keyLine));
            } else {
                fields.add(new YamlNode.Field(keyLine, withoutMark(requireNonNullElse(name.text(), spelling)), value));
            }
        }
        return new YamlNode.Mapping(start, List.copyOf(fields), List.copyOf(merged));
    }

    private List<YamlNode.Mapping> sources(YamlNode merge, int at) throws DocumentException {
        List<YamlNode> sources = merge instanceof YamlNode.Sequence several ? several.items() : List.of(merge);
        if (!sources.stream().allMatch(YamlNode.Mapping.class::isInstance)) {
            throw new DocumentException(origin, at, "<< can merge only mappings");
        }
        return sources.stream().map(YamlNode.Mapping.class::cast).toList();
    }

    private void charge(long moreValues, long moreCharacters, int depth) throws DocumentException {
        values += moreValues;
        characters += moreCharacters;
        deepest = Math.max(deepest, depth);
        if (depth > DocumentLimits.DEPTH) {
            throw problem("nested more than " + DocumentLimits.DEPTH + " levels deep");
        }
        if (values > DocumentLimits.FILE_VALUES) {
            throw problem("the file holds more than " + DocumentLimits.FILE_VALUES
                    + " values once its aliases are expanded; split it");
        }
        if (characters > DocumentLimits.FILE_BYTES) {
            throw problem("the file is larger than " + DocumentLimits.FILE_MEBIBYTES
                    + " MiB once its aliases are expanded; split it");
        }
    }

    private String share(String word) {
        return shared.size() < SHARED_TEXTS ? shared.computeIfAbsent(word, _ -> word) : shared.getOrDefault(word, word);
    }

    private Event next() throws DocumentException {
        try {
            text.startValue();
            Event event = parser.next();
            line = lineOf(event.getStartMark());
            return event;
        } catch (MarkedYamlEngineException e) {
            String context =
                    e.getContextMark().isEmpty() || Unset.or(e.getContext(), "").isEmpty()
                            ? ""
                            : " (" + e.getContext() + " that starts on line " + lineOf(e.getContextMark()) + ")";
            int at = lineOf(e.getProblemMark());
            String advice = adviceOn(NO_BREAK_SPACE, NO_BREAK_ADVICE, at) + adviceOn(BYTE_ORDER_MARK, MARK_ADVICE, at);
            throw new DocumentException(origin, at, e.getProblem().replace("\t", "\\t") + context + advice);
        } catch (ReaderException e) {
            throw new DocumentException(
                    origin,
                    firstLineWith(e.getCodePoint()),
                    "the character U+%04X is not allowed".formatted(e.getCodePoint())
                            + (e.getCodePoint() == 0 ? "; save the file as UTF-8" : ""));
        } catch (RuntimeException e) {
            if (e.getCause() instanceof CharacterCodingException) {
                throw new DocumentException(
                        origin,
                        firstLineWith('\uFFFD'),
                        "this is not " + unicode.getEncoding() + " text; save the file as UTF-8");
            }
            // The reader's errors come wrapped, and the scanner lets a few of the JDK's exceptions through.
            throw problem(String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()));
        }
    }

    private static int lineOf(Optional<Mark> mark) {
        return mark.isPresent() ? mark.get().getLine() + 1 : 1;
    }

    private DocumentException problem(String problem) {
        return new DocumentException(origin, line, problem);
    }

    /**
     * YAML allows a byte order mark at the start of any document, and the scanner reads it as part of the first name.
     */
    private static String withoutMark(String name) {
        return name.indexOf(BYTE_ORDER_MARK) == 0 ? name.substring(1) : name;
    }

    private String adviceOn(char suspect, String advice, int upToLine) {
        int found = firstLineWith(suspect);
        return found > 0 && found <= upToLine ? "; line " + found + advice : "";
    }

    /** The first line that has the character, or 0 if none does. Undecodable bytes count as U+FFFD. */
    private int firstLineWith(int character) {
        try (LineNumberReader lines =
                new LineNumberReader(new InputStreamReader(new ByteArrayInputStream(bytes), unicode.getEncoding()))) {
            int read = lines.read();
            if (read == BYTE_ORDER_MARK) {
                read = lines.read();
            }
            while (read >= 0 && read != character) {
                read = lines.read();
            }
            return read < 0 ? 0 : lines.getLineNumber() + 1;
        } catch (IOException e) {
            throw new AssertionError("the bytes are in memory", e);
        }
    }
}
