package io.nodeplane.agent.summary;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.time.Instant;

/** Makes rates of the CPU time that each measured thing has used. */
public final class CpuRates {
    /** A rate over a shorter window would be mostly noise. */
    private static final Duration SHORTEST_WINDOW = Duration.ofSeconds(1);

    private record Sample(Instant time, long cpuNanos, long rate) {}

    private final Cache<String, Sample> samples = Caffeine.newBuilder()
            .expireAfterWrite(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    /** The key names what was measured. */
    public Summary.Cpu of(String key, Instant started, Instant time, long cpuNanos) {
        Sample latest = samples.asMap().compute(key, (_, known) -> {
            Sample before = known == null ? new Sample(started, 0, 0) : known;
            Duration window = Duration.between(before.time(), time);
            return window.compareTo(SHORTEST_WINDOW) < 0
                    ? before
                    : new Sample(time, cpuNanos, Math.max(0, (long)
                            (1e9 * (cpuNanos - before.cpuNanos()) / window.toNanos())));
        });
        return new Summary.Cpu(time.toString(), requireNonNull(latest).rate(), cpuNanos);
    }
}
