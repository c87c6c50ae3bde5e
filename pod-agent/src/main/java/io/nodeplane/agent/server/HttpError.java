package io.nodeplane.agent.server;

import java.io.IOException;

/** An answer that is not a success. {@code kubectl} shows the text. */
final class HttpError extends IOException {
    final int status;

    HttpError(int status, String message) {
        super(message);
        this.status = status;
    }
}
