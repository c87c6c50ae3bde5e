package io.nodeplane.document;

/** How much a file may hold. All of them together fit a heap of 256 MiB. */
final class Limits {
    static final int FILE_MEBIBYTES = 32;
    static final int FILE_BYTES = FILE_MEBIBYTES << 20;

    /** Field names count too. */
    static final int FILE_VALUES = 1_500_000;

    static final int OBJECT_VALUES = 200_000;
    static final int DEPTH = 100;

    /** The API server stores no whole object as large. */
    static final int VALUE_MEBIBYTES = 2;

    static final int WARNINGS = 100;

    private Limits() {}
}
