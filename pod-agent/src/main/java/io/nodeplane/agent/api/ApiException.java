package io.nodeplane.agent.api;

import java.io.IOException;

/** An answer that is not a success. */
public final class ApiException extends IOException {
    private final int status;

    ApiException(int status, String message) {
        super(message);
        this.status = status;
    }

    /** It exists already, or has changed since it was read. */
    public boolean isConflict() {
        return status == 409;
    }

    public boolean isNotFound() {
        return status == 404;
    }

    /** The server cannot answer now, whatever it is asked. */
    public boolean isOutage() {
        return status >= 500 || status == 429;
    }

    /** Whether asking again could not help, even with a new credential. */
    boolean isFinal() {
        return status >= 400 && status != 401 && !isOutage();
    }
}
