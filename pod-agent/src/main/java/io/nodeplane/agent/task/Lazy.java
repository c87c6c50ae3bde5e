package io.nodeplane.agent.task;

import java.io.IOException;
import java.util.Optional;

/** A part that is made when it is first needed, so that a node which never needs it loads none of its classes. */
public final class Lazy<T> {
    private final Job.Call<T> maker;
    private volatile Optional<T> made = Optional.empty();

    public Lazy(Job.Call<T> maker) {
        this.maker = maker;
    }

    /** After a failure, the next call tries again. */
    public synchronized T get() throws IOException, InterruptedException {
        if (made.isEmpty()) {
            made = Optional.of(maker.get());
        }
        return made.get();
    }

    public Optional<T> ifMade() {
        return made;
    }
}
