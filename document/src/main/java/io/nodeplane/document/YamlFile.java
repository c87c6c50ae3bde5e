package io.nodeplane.document;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.Node;

/** Reads a YAML or JSON file as editors save it: UTF-8 or UTF-16, with or without a byte order mark. */
public final class YamlFile {
    private static final int LARGEST_MEBIBYTES = 64;

    private YamlFile() {}

    /** The file's documents, without the empty ones. */
    public static List<Document> read(Path file) throws DocumentException {
        return read(file.toString(), bytesOf(file));
    }

    /** The same for bytes from elsewhere. Complaints start with {@code origin}. */
    public static List<Document> read(String origin, byte[] bytes) throws DocumentException {
        String text = decode(origin, bytes);
        // JSON is YAML, except that it may be indented with tabs. It cannot hold a raw tab anywhere else.
        String yaml = text.stripLeading().startsWith("{") ? text.replace('\t', ' ') : text;
        LoadSettings settings = LoadSettings.builder()
                .setCodePointLimit(Integer.MAX_VALUE)
                .setMaxAliasesForCollections(10_000)
                .build();
        List<Document> documents = new ArrayList<>();
        try {
            for (Node root : new Compose(settings).composeAllFromString(yaml)) {
                if (!Document.isNull(root)) {
                    documents.add(new Document(origin, root));
                }
            }
        } catch (MarkedYamlEngineException e) {
            String context = e.getContextMark()
                    .filter(_ -> e.getContext() != null && !e.getContext().isEmpty())
                    .map(start -> " (" + e.getContext() + " that starts on line " + (start.getLine() + 1) + ")")
                    .orElse("");
            throw new DocumentException(
                    origin, e.getProblemMark().map(Mark::getLine).orElse(0) + 1, e.getProblem() + context);
        } catch (ReaderException e) {
            throw new DocumentException(
                    origin,
                    lineAt(text, text.indexOf(e.getCodePoint())),
                    "the character U+%04X is not allowed".formatted(e.getCodePoint()));
        } catch (YamlEngineException e) {
            throw new DocumentException(origin, String.valueOf(e.getMessage()));
        } catch (StackOverflowError e) {
            throw new DocumentException(origin, "it is nested too deeply");
        }
        return documents;
    }

    /** The only document of a file that must hold exactly one. */
    public static Document readOne(Path file) throws DocumentException {
        List<Document> documents = read(file);
        if (documents.isEmpty()) {
            throw new DocumentException(file.toString(), "it is empty");
        }
        if (documents.size() > 1) {
            throw documents.get(1).problem("a second document starts here, but the file must hold only one");
        }
        return documents.getFirst();
    }

    private static byte[] bytesOf(Path file) throws DocumentException {
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes((LARGEST_MEBIBYTES << 20) + 1);
        } catch (NoSuchFileException e) {
            throw new DocumentException(file.toString(), "no such file; check the path and the mounts");
        } catch (AccessDeniedException e) {
            throw new DocumentException(file.toString(), "permission denied; make it readable for this user");
        } catch (IOException e) {
            throw new DocumentException(file.toString(), "cannot be read: " + e.getMessage());
        }
        if (bytes.length > LARGEST_MEBIBYTES << 20) {
            throw new DocumentException(file.toString(), "it is larger than " + LARGEST_MEBIBYTES + " MiB; split it");
        }
        return bytes;
    }

    private static String decode(String origin, byte[] bytes) throws DocumentException {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        Charset charset = charsetOf(bytes);
        try {
            String text = charset.newDecoder().decode(in).toString();
            return text.startsWith("\uFEFF") ? text.substring(1) : text;
        } catch (CharacterCodingException e) {
            String readable = new String(bytes, 0, in.position(), charset);
            throw new DocumentException(
                    origin,
                    lineAt(readable, readable.length()),
                    "this is not " + charset + " text; save the file as UTF-8");
        }
    }

    /** A YAML file starts with a byte order mark or an ASCII character, so its first two bytes tell. */
    private static Charset charsetOf(byte[] bytes) {
        if (bytes.length < 2) {
            return UTF_8;
        }
        if (bytes[0] == 0 || (bytes[0] == (byte) 0xfe && bytes[1] == (byte) 0xff)) {
            return UTF_16BE;
        }
        if (bytes[1] == 0 || (bytes[0] == (byte) 0xff && bytes[1] == (byte) 0xfe)) {
            return UTF_16LE;
        }
        return UTF_8;
    }

    private static int lineAt(String text, int index) {
        return 1
                + (int) text.substring(0, Math.max(index, 0))
                        .chars()
                        .filter(c -> c == '\n')
                        .count();
    }
}
