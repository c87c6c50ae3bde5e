package io.nodeplane.cri.image;

import java.io.IOException;

/** An image that is not available. The reason becomes the container's waiting reason. */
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
