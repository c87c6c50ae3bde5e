package io.nodeplane.lab.soak;

import java.time.Duration;
import java.util.function.Supplier;

/**
 * One kind of fault.
 *
 * @param injectAndRecover returns how long the proxy took to repair the damage, or to catch up once the fault had ended
 */
record Fault(String name, boolean costly, Supplier<Duration> injectAndRecover) {
    Fault(String name, Supplier<Duration> injectAndRecover) {
        this(name, false, injectAndRecover);
    }
}
