package io.nodeplane.agent.spec;

import java.util.Locale;

/** Where a pod comes from. */
public enum Origin {
    API,
    FILE,
    HTTP;

    public static final String ANNOTATION = "kubernetes.io/config.source";

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
