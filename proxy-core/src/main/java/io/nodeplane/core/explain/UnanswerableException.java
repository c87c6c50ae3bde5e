package io.nodeplane.core.explain;

/** There is nothing to explain. The message says why, and what comes close. */
public final class UnanswerableException extends Exception {
    UnanswerableException(String message) {
        super(message);
    }
}
