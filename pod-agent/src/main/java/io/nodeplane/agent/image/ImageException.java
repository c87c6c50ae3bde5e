package io.nodeplane.agent.image;

import java.io.IOException;

/** An image that is not to be had. The reason is the container's, while it waits. */
public final class ImageException extends IOException {

    private final String reason;

    ImageException(String reason, String message) {
        super(message);
        this.reason = reason;
    }

    public String reason() {
        return reason;
    }
}
