package io.nodeplane.daemon.config;

import java.io.IOException;

/** A wrong flag or setting. The message is one line with the cause and the fix. */
public final class ConfigException extends IOException {
    public ConfigException(String message) {
        super(message);
    }

    public ConfigException(String message, Throwable cause) {
        super(message, cause);
    }
}
