package io.nodeplane.document;

/** How much a file may hold. A file past a limit is refused, where one past the heap would end the process. */
final class DocumentLimits {
    /** The least limits all fit a heap of 256 MiB together. */
    private static final int HEAPS = Math.clamp(Runtime.getRuntime().maxMemory() >> 28, 1, 8);

    static final int FILE_MEBIBYTES = Math.min(32 * HEAPS, 64);
    static final int FILE_BYTES = FILE_MEBIBYTES << 20;

    /** Field names count too. */
    static final int FILE_VALUES = 1_500_000 * HEAPS;

    static final int OBJECT_VALUES = Math.min(200_000 * HEAPS, 1_000_000);
    static final int DEPTH = 100;

    /** The API server stores no whole object as large. */
    static final int VALUE_MEBIBYTES = 2;

    static final int WARNINGS = 100;

    private DocumentLimits() {}
}
