package io.nodeplane.core.explain;

/** The query matches nothing. The message says why, and names near matches. */
public final class UnanswerableException extends Exception {
    UnanswerableException(String message) {
        super(message);
    }
}
