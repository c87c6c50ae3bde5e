package io.nodeplane.document;

/** How much a file may hold. A file past a limit is refused, so that it cannot exhaust the heap and end the process. */
final class DocumentLimits {
    /** Scales the limits: the heap size in units of 256 MiB. The smallest limits together fit one unit. */
    private static final int HEAPS = Math.clamp(Runtime.getRuntime().maxMemory() >> 28, 1, 8);

    static final int FILE_MEBIBYTES = Math.min(32 * HEAPS, 64);
    static final int FILE_BYTES = FILE_MEBIBYTES << 20;

    /** Field names count too. */
    static final int FILE_VALUES = 1_500_000 * HEAPS;

    static final int OBJECT_VALUES = Math.min(200_000 * HEAPS, 1_000_000);
    static final int DEPTH = 100;

    /** The limit for one value. It is more than the API server stores for a whole object. */
    static final int VALUE_MEBIBYTES = 2;

    static final int WARNINGS = 100;

    private DocumentLimits() {}
}
