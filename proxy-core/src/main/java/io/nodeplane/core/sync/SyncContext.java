package io.nodeplane.core.sync;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.health.ProxyHealth;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/**
 * What the syncs of all families share.
 *
 * @param auditPeriod the least time between two audits of everything
 * @param background runs the slow half of each audit
 * @param cpuTime that of the whole process and its children, in nanoseconds
 */
public record SyncContext(
        ProxyHealth health,
        SyncMetrics metrics,
        ProxyEvents events,
        Duration auditPeriod,
        Executor background,
        LongSupplier nanoTime,
        LongSupplier cpuTime) {

    public static SyncContext real(
            ProxyHealth health, SyncMetrics metrics, ProxyEvents events, Duration auditPeriod, LongSupplier cpuTime) {
        return new SyncContext(
                health,
                metrics,
                events,
                auditPeriod,
                Thread.ofPlatform().name("audit").daemon()::start,
                System::nanoTime,
                cpuTime);
    }
}
