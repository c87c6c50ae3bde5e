package io.nodeplane.it.node;

import java.util.function.Consumer;
import java.util.function.Supplier;

/** A value that is made on first use. If that fails, every later use fails at once in the same way. */
final class Once<T> {
    private final Supplier<T> maker;
    private T value;
    private RuntimeException failure;

    Once(Supplier<T> maker) {
        this.maker = maker;
    }

    synchronized T get() {
        if (value == null && failure == null) {
            try {
                value = maker.get();
            } catch (RuntimeException e) {
                failure = e;
            }
        }
        if (failure != null) {
            throw new IllegalStateException(failure.getMessage(), failure);
        }
        return value;
    }

    synchronized void ifMade(Consumer<T> action) {
        if (value != null) {
            action.accept(value);
        }
    }
}
