package io.nodeplane.kube.retry;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Remembers for a while what has been reported, so that it is not reported again. Any thread may use it. */
public final class Recent<T> {
    private static final int MOST = 4096;

    private final Cache<T, Boolean> said;

    public Recent(Duration memory, LongSupplier nanoTime) {
        said = Caffeine.newBuilder()
                .expireAfterWrite(memory)
                .maximumSize(MOST)
                .ticker(nanoTime::getAsLong)
                .executor(Runnable::run)
                .build();
    }

    /** Remembers it, and says whether it is news. */
    public boolean add(T subject) {
        return said.asMap().putIfAbsent(subject, true) == null;
    }

    public long size() {
        said.cleanUp();
        return said.estimatedSize();
    }
}
