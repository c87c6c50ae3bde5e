package io.nodeplane.document;

import java.nio.file.Path;

/** A file that is being written. What it holds so far may parse, and still lack its end. */
public final class UnfinishedFileException extends DocumentException {
    UnfinishedFileException(Path file, String sign) {
        super(file.toString(), sign);
    }
}
