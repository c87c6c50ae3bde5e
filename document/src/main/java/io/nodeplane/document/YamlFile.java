package io.nodeplane.document;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads a YAML or JSON file. */
public final class YamlFile {
    private static final Logger log = LoggerFactory.getLogger(YamlFile.class);

    /** A start stops waiting for a writer that has not written for this long. */
    private static final Duration LONGEST_STALL = Duration.ofMinutes(1);

    private static final Duration POLL = Duration.ofMillis(100);

    private YamlFile() {}

    /**
     * The documents of a file that is watched, without the empty ones.
     *
     * @throws UnfinishedFileException while it is being written; nothing announces the end, so ask again soon
     */
    public static List<Document> read(Path file) throws DocumentException {
        return read(file.toString(), bytesOf(file, true));
    }

    /** Reads documents from bytes that come from no file. Error messages start with {@code origin}. */
    public static List<Document> read(String origin, byte[] bytes) throws DocumentException {
        return new Composer(origin, bytes).documents();
    }

    /** The only document of a file that is read once, and must hold exactly one. Waits while it is being written. */
    public static Document readOne(Path file) throws DocumentException {
        List<Document> documents = read(file.toString(), bytesOnceFinished(file));
        if (documents.isEmpty()) {
            throw new DocumentException(file.toString(), "it is empty");
        }
        if (documents.size() > 1) {
            throw documents.get(1).problem("a second document starts here, but the file must hold only one");
        }
        return documents.getFirst();
    }

    static boolean changedWithin(Duration period, Path file) {
        return Math.abs(System.currentTimeMillis() - file.toFile().lastModified()) < period.toMillis();
    }

    private static byte[] bytesOnceFinished(Path file) throws DocumentException {
        for (int attempt = 0; ; attempt++) {
            try {
                return bytesOf(file, changedWithin(LONGEST_STALL, file));
            } catch (UnfinishedFileException e) {
                if (attempt == 0) {
                    log.info("Waiting for {}", e.getMessage());
                }
                try {
                    Thread.sleep(POLL);
                } catch (InterruptedException _) {
                    Thread.currentThread().interrupt();
                    throw e;
                }
            }
        }
    }

    private static byte[] bytesOf(Path file, boolean mayHaveWriter) throws DocumentException {
        byte[] bytes;
        try {
            if (mayHaveWriter && Files.isRegularFile(file)) {
                try (ReadLease lease = new ReadLease(file)) {
                    bytes = head(lease.acquire());
                }
            } else {
                bytes = head(file);
            }
        } catch (UnfinishedFileException e) {
            throw e;
        } catch (NoSuchFileException e) {
            throw new DocumentException(file.toString(), "no such file; check the path and the mounts");
        } catch (AccessDeniedException e) {
            throw new DocumentException(file.toString(), "permission denied; make it readable for this user");
        } catch (IOException e) {
            throw new DocumentException(file.toString(), "cannot be read: " + e.getMessage());
        }
        if (bytes.length > DocumentLimits.FILE_BYTES) {
            throw new DocumentException(
                    file.toString(), "it is larger than " + DocumentLimits.FILE_MEBIBYTES + " MiB; split it");
        }
        return bytes;
    }

    private static byte[] head(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return in.readNBytes(DocumentLimits.FILE_BYTES + 1);
        }
    }
}
