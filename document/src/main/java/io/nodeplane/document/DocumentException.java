package io.nodeplane.document;

import java.io.IOException;

/** A file that cannot be used. The message is one line that starts with the file's name. */
public sealed class DocumentException extends IOException permits UnfinishedFileException {
    private static final int LONGEST_PROBLEM = 1000;

    DocumentException(String origin, String problem) {
        super(origin + ": " + printable(problem));
    }

    DocumentException(String origin, int line, String problem) {
        this(line == 0 ? origin : origin + ", line " + line, problem);
    }

    /** Makes a message safe to print, as it may quote anything from the file. */
    private static String printable(String problem) {
        String brief = problem.length() <= LONGEST_PROBLEM
                ? problem
                : problem.substring(0, LONGEST_PROBLEM / 2) + "..."
                        + problem.substring(problem.length() - LONGEST_PROBLEM / 2);
        return brief.replace("\n", "\\n").replace("\r", "\\r").replaceAll("\\p{Cc}", "?");
    }
}
