package io.nodeplane.document;

import org.jspecify.annotations.Nullable;

/** Kubernetes' files and objects leave a field out or give it Go's zero value, and mean its default either way. */
public final class Unset {

    private Unset() {}

    public static String or(@Nullable String value, String fallback) {
        return value == null || value.isEmpty() ? fallback : value;
    }

    public static int or(int value, int fallback) {
        return value == 0 ? fallback : value;
    }
}
