package io.nodeplane.core.mode;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The result of one check.
 *
 * @param fix what to do; null only if all is well
 */
public record Finding(
        String check, Level level, String message, @Nullable String fix) {
    public enum Level {
        OK,
        /** The proxy runs, and some traffic or feature may not work. */
        WARNING,
        /** The proxy does not start or does not write, or the check could not be made. */
        ERROR;

        @JsonValue
        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
