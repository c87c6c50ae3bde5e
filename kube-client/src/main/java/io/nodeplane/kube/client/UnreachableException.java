package io.nodeplane.kube.client;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.net.ConnectException;

/** A request that got no answer. */
final class UnreachableException extends IOException {
    private final String reason;

    UnreachableException(IOException cause) {
        super("the API server cannot be reached: " + describe(cause), cause);
        this.reason = describe(cause);
    }

    String reason() {
        return reason;
    }

    /** OkHttp's message for a refused connection only repeats the address. */
    private static String describe(IOException cause) {
        Throwable telling = cause instanceof ConnectException ? requireNonNullElse(cause.getCause(), cause) : cause;
        return requireNonNullElse(telling.getMessage(), telling.toString())
                .replaceAll("\\s+", " ")
                .strip();
    }
}
