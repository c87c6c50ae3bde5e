package io.nodeplane.core.document;

import java.io.IOException;
import java.nio.file.Path;

/** A file that cannot be used. The message is one line that starts with the file's name. */
public final class DocumentException extends IOException {
    DocumentException(Path file, String problem) {
        super(file + ": " + problem);
    }

    DocumentException(Path file, int line, String problem) {
        super(file + ", line " + line + ": " + problem);
    }
}
