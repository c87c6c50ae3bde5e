package io.nodeplane.document;

import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Passes on the first few warnings about a document. The rest are never formatted, as finding a line number takes a
 * search.
 */
final class Warnings {
    private final Consumer<String> sink;
    private int room;

    Warnings(int room, Consumer<String> sink) {
        this.room = room;
        this.sink = sink;
    }

    void add(Supplier<DocumentException> warning) {
        if (room > 0) {
            room--;
            sink.accept(String.valueOf(warning.get().getMessage()));
        }
    }
}
