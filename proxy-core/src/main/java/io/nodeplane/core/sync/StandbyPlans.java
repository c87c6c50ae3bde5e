package io.nodeplane.core.sync;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.time.Deadline;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;

/** One family's plans while another nodeplane writes the kernel. */
final class StandbyPlans {
    private static final Duration PERIOD = Duration.ofSeconds(1);

    /** How many periods the other may be behind us. Both follow the same watches. */
    private static final int LAG = 2;

    private final Deque<List<ServicePlan>> history = new ArrayDeque<>();
    private final Deadline next;
    private Map<ObjectName, ServicePlan> announced = Map.of();

    StandbyPlans(LongSupplier nanoTime) {
        next = new Deadline(nanoTime);
    }

    /** Notes the current plans. Once in a period, it returns those that the other should have written by now. */
    Optional<List<ServicePlan>> written(Collection<ServicePlan> current) {
        if (!next.renewIfDue(PERIOD)) {
            return Optional.empty();
        }
        history.addLast(List.copyOf(current));
        return history.size() > LAG ? Optional.of(history.removeFirst()) : Optional.empty();
    }

    boolean hasAnnounced() {
        return !announced.isEmpty();
    }

    /** What has changed since the last call. */
    List<PlanChange> announce(Map<ObjectName, ServicePlan> current) {
        List<PlanChange> changes = PlanChange.between(announced, current.values());
        if (!changes.isEmpty()) {
            announced = new HashMap<>(current);
        }
        return changes;
    }
}
