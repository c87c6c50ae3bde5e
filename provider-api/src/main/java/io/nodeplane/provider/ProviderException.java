package io.nodeplane.provider;

import java.io.IOException;

/** A failure whose kind tells the agent what to do next. Users read the message in {@code kubectl}. */
public final class ProviderException extends IOException {
    /** The kinds of failure. */
    public enum Kind {
        /** The provider has looked, and has no such pod or container. */
        ABSENT,
        /** It could not look or act just now. The agent tries again. */
        UNAVAILABLE,
        /** It will never do this. From {@link PodProvider#create}, it fails the pod. */
        REJECTED,
        /** It lacks the feature. From {@link PodProvider#create}, it leaves the pod Pending. */
        UNSUPPORTED
    }

    private final Kind kind;

    private ProviderException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    public static ProviderException absent(String message) {
        return new ProviderException(Kind.ABSENT, message);
    }

    public static ProviderException unavailable(String message) {
        return new ProviderException(Kind.UNAVAILABLE, message);
    }

    public static ProviderException rejected(String message) {
        return new ProviderException(Kind.REJECTED, message);
    }

    public static ProviderException unsupported(String message) {
        return new ProviderException(Kind.UNSUPPORTED, message);
    }

    public Kind kind() {
        return kind;
    }
}
