package io.nodeplane.core.sync;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Services that the kernel refuses, or cannot take in time. Each keeps its last good rules, so that all others can
 * go on.
 *
 * <p>Their wanted plans are tried again where no packet reaches them, so a retry that fails disturbs nothing.
 */
final class Quarantine {
    private static final Logger log = LoggerFactory.getLogger(Quarantine.class);
    private static final Backoff RETRIES = new Backoff(Duration.ofSeconds(1), Duration.ofMinutes(1));

    /** Bounds how long changes and repairs wait for a bisect. */
    private static final Duration BISECT_BUDGET = Duration.ofSeconds(10);

    private static final Duration RETRY_BUDGET = Duration.ofMillis(500);

    /** Retries may take at most 1/{@code PAUSE_FACTOR} of the sync thread's time. */
    private static final int PAUSE_FACTOR = 10;

    private record Case(ServicePlan wanted, ServicePlan lastGood) {
        /**
         * The last good plan, without the frontends that the Service has given up, which another Service may own by
         * now.
         */
        ServicePlan held() {
            Set<Claim> claimed = wanted.ports().stream()
                    .flatMap(port ->
                            port.frontends().stream().map(frontend -> new Claim(port.protocol(), frontend.at())))
                    .collect(toSet());
            Optional<Integer> checkPort = wanted.healthCheck().map(ServicePlan.HealthCheck::port);
            return lastGood.with(
                    lastGood.ports().stream()
                            .map(port -> port.keeping(
                                    frontend -> claimed.contains(new Claim(port.protocol(), frontend.at()))))
                            .filter(port -> !port.frontends().isEmpty())
                            .toList(),
                    lastGood.healthCheck().filter(check -> checkPort.equals(Optional.of(check.port()))));
        }
    }

    private final IpFamily family;
    private final PlanValidator validator;
    private final SyncStatus syncStatus;
    private final SyncContext context;
    private final Map<ObjectName, Case> cases = new HashMap<>();
    private final Set<ObjectName> changed = new HashSet<>();
    private final Deadline nextRetry;
    private final Deadline rested;
    private int failedRetries;

    Quarantine(IpFamily family, PlanValidator validator, SyncStatus syncStatus, SyncContext context) {
        this.family = family;
        this.validator = validator;
        this.syncStatus = syncStatus;
        this.context = context;
        this.nextRetry = new Deadline(context.nanoTime());
        this.rested = new Deadline(context.nanoTime());
    }

    /** The plan to write: {@code wanted} itself, or the last good plan if the Service is set aside. */
    ServicePlan admit(ServicePlan wanted) {
        Case known = cases.get(wanted.name());
        if (known == null) {
            return wanted;
        }
        if (wanted.isNone() || !wanted.uid().equals(known.wanted().uid())) {
            close(wanted.name());
            return wanted;
        }
        if (!wanted.equals(known.wanted())) {
            changed.add(wanted.name());
        }
        return open(new Case(wanted, known.lastGood()));
    }

    /**
     * Sets aside those of the changes that the kernel refuses, and returns the plans to write instead.
     *
     * @param firstWrite whether the kernel's rules are an earlier process's, of which the changes know nothing
     */
    List<ServicePlan> bisect(NodePolicy policy, Collection<PlanChange> suspects, boolean firstWrite)
            throws IOException {
        return setAside(
                suspects,
                validator.findRefused(
                        policy, suspects.stream().map(PlanChange::after).toList(), BISECT_BUDGET),
                firstWrite);
    }

    /** Like {@link #bisect}, for changes that exceed one of the backend's limits. It writes nothing to the kernel. */
    List<ServicePlan> setAsideOversized(Collection<PlanChange> changes, boolean firstWrite) throws IOException {
        Map<ObjectName, PlanRejection> refusals = pastALimit(changes.stream()
                .map(PlanChange::after)
                .filter(plan -> !cases.containsKey(plan.name()))
                .toList());
        return refusals.isEmpty() ? List.of() : setAside(changes, refusals, firstWrite);
    }

    private Map<ObjectName, PlanRejection> pastALimit(List<ServicePlan> plans) {
        Map<ObjectName, PlanRejection> refusals = new HashMap<>();
        for (ServicePlan plan : plans) {
            validator
                    .limitExceededBy(plan)
                    .ifPresent(reason -> refusals.put(plan.name(), new PlanRejection.TooSlow(reason)));
        }
        return refusals;
    }

    private List<ServicePlan> setAside(
            Collection<PlanChange> suspects, Map<ObjectName, PlanRejection> refusals, boolean firstWrite)
            throws IOException {
        // Holding a change back is harmless, but a Service loses its current rules only if the refusal is certain.
        List<PlanChange> refused = suspects.stream()
                .filter(change -> switch (refusals.get(change.after().name())) {
                    case null -> false;
                    case PlanRejection.Certain _ -> true;
                    case PlanRejection.TooSlow _, PlanRejection.Undecided _ -> !isLastGood(change);
                })
                .toList();
        if (refused.isEmpty()) {
            return List.of();
        }
        Map<PortName, FormerRoutes> remains = firstWrite
                ? validator.readFormerRoutes(refused.stream()
                        .flatMap(change -> change.after().ports().stream())
                        .toList())
                : Map.of();
        List<ServicePlan> instead = new ArrayList<>();
        for (PlanChange change : refused) {
            ServicePlan plan = change.after();
            Case known = cases.get(plan.name());
            ServicePlan lastGood = firstWrite ? recalled(plan, remains) : change.before();
            if (isLastGood(change)) {
                lastGood = ServicePlan.none(plan.name());
            }
            instead.add(open(new Case(known == null ? plan : known.wanted(), lastGood)));
        }
        report(refusals);
        failedRetries = 0;
        nextRetry.setAfter(RETRIES.after(++failedRetries));
        return instead;
    }

    /** Runs a retry if one is due, and returns the wanted plans that the kernel now accepts. */
    List<ServicePlan> retry(NodePolicy policy) {
        if (untilRetry().filter(Duration::isZero).isEmpty()) {
            return List.of();
        }
        boolean all = changed.isEmpty();
        List<ServicePlan> wanted = new ArrayList<>(cases.values().stream()
                .map(Case::wanted)
                .filter(plan -> all || changed.contains(plan.name()))
                .toList());
        changed.clear();
        long start = context.nanoTime().getAsLong();
        try {
            Map<ObjectName, PlanRejection> refusals = pastALimit(wanted);
            wanted.removeIf(plan -> refusals.containsKey(plan.name()));
            refusals.putAll(validator.findRefused(policy, wanted, RETRY_BUDGET));
            report(refusals);
            wanted.removeIf(plan -> refusals.containsKey(plan.name()));
        } catch (IOException e) {
            log.debug("Cannot retry the {} Services that are set aside: {}", family, e.getMessage());
            wanted.clear();
        }
        rested.setAfter(Duration.ofNanos(context.nanoTime().getAsLong() - start).multipliedBy(PAUSE_FACTOR));
        if (all) {
            if (!wanted.isEmpty()) {
                failedRetries = 0;
            }
            nextRetry.setAfter(RETRIES.after(++failedRetries));
        }
        for (ServicePlan plan : wanted) {
            close(plan.name());
            log.info("The kernel takes the {} rules of Service {} again", family, plan.name());
        }
        return wanted;
    }

    Optional<Duration> untilRetry() {
        Duration due = changed.isEmpty() ? nextRetry.remaining() : Duration.ZERO;
        return cases.isEmpty() ? Optional.empty() : Optional.of(Collections.max(List.of(due, rested.remaining())));
    }

    private boolean isLastGood(PlanChange change) {
        return cases.containsKey(change.after().name()) || change.before().equals(change.after());
    }

    private ServicePlan open(Case refusal) {
        cases.put(refusal.wanted().name(), refusal);
        context.metrics().setAside(family, cases.size());
        return refusal.held();
    }

    private void close(ObjectName name) {
        cases.remove(name);
        changed.remove(name);
        syncStatus.released(name);
        context.metrics().setAside(family, cases.size());
    }

    private void report(Map<ObjectName, PlanRejection> refusals) {
        refusals.forEach((name, refusal) -> {
            Case held = cases.get(name);
            if (held == null) {
                return; // The refusal was not certain, so the Service keeps its rules.
            }
            syncStatus.setAside(name, refusal);
            switch (refusal) {
                case PlanRejection.Certain(String reason) -> warn(held, "this node's kernel refuses", reason);
                case PlanRejection.TooSlow(String reason) ->
                    warn(held, "this node would take too long to write", reason);
                case PlanRejection.Undecided() -> {}
            }
        });
    }

    private void warn(Case held, String trouble, String reason) {
        context.events()
                .serviceWarning(
                        held.wanted().name(),
                        held.wanted().uid(),
                        "ServiceSetAside",
                        "SyncProxyRules",
                        trouble + " its " + family + " rules, so the last good ones stay: " + reason);
    }

    private static ServicePlan recalled(ServicePlan wanted, Map<PortName, FormerRoutes> remains) {
        return wanted.with(
                wanted.ports().stream()
                        .flatMap(port ->
                                Stream.ofNullable(remains.get(port.name())).map(found -> found.applyTo(port)))
                        .toList(),
                wanted.healthCheck()
                        .filter(_ -> wanted.ports().stream().anyMatch(port -> remains.containsKey(port.name()))));
    }
}
