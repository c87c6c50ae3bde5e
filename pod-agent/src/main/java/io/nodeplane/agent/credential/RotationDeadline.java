package io.nodeplane.agent.credential;

import io.nodeplane.agent.time.Times;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** When to renew: at a random point from 70% to 90% of a certificate's life, so that a cluster's nodes do not all ask at once. */
record RotationDeadline(double share) {
    /** The clock may be set, or the machine suspended, during a long wait. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(10);

    /** Keeps a signer that hands out stale certificates from being flooded. */
    static final Duration PAUSE = Duration.ofSeconds(5);

    static RotationDeadline atRandom() {
        return new RotationDeadline(ThreadLocalRandom.current().nextDouble(0.7, 0.9));
    }

    /** The time until renewal, or empty if renewal is due. */
    Optional<Duration> remaining(Identity identity) {
        return Optional.of(Times.min(Duration.between(Instant.now(), identity.after(share)), LONGEST_WAIT))
                .filter(Duration::isPositive);
    }
}
