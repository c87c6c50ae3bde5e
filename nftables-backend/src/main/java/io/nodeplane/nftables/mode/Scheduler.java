package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.nftables.rule.Selector;
import java.util.Locale;
import java.util.Optional;

/** How a new connection gets its slot. */
enum Scheduler {
    RANDOM,
    /** By a hash of the client's address and port. */
    MH,
    /** By a hash of the client's address. */
    SH;

    /** Any seed but 0 would do. It must never change, as nodes that run different releases must agree. */
    private static final int SEED = 0x6e706c6e;

    /** Empty for a name that this mode has nothing like. */
    static Optional<Scheduler> wishOf(ServicePlan plan) {
        return switch (plan.scheduler().orElse("rr")) {
            case "rr", "wrr" -> Optional.of(RANDOM);
            case "mh" -> Optional.of(MH);
            case "sh" -> Optional.of(SH);
            default -> Optional.empty();
        };
    }

    static Scheduler of(ServicePlan plan) {
        return wishOf(plan).orElse(RANDOM);
    }

    /** A number below the modulus. */
    Selector draw(IpFamily family, int modulus) {
        return switch (this) {
            case RANDOM -> Selector.random(modulus);
            case MH -> Selector.source(family).then(Selector.SOURCE_PORT).hashed(modulus, SEED);
            case SH -> Selector.source(family).hashed(modulus, SEED);
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
