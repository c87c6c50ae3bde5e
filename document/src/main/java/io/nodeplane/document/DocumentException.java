package io.nodeplane.document;

import java.io.IOException;

/** A file that cannot be used. The message is one line that starts with the file's name. */
public final class DocumentException extends IOException {
    DocumentException(String origin, String problem) {
        super(origin + ": " + problem);
    }

    DocumentException(String origin, int line, String problem) {
        super(origin + ", line " + line + ": " + problem);
    }
}
