package io.nodeplane.iptables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.driver.TableSnapshot;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Target;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps one family's iptables rules equal to the plans. */
public final class IptablesBackend implements Backend {
    /**
     * Nothing jumps here. The chain records that the kernel has the nfacct match, so a restart need not probe again.
     */
    private static final Chain COUNTER_PROBE = ChainId.filter("KUBE-FW-NFACCT-WORKS")
            .with(Rule.of(Target.RETURN, Match.count(PacketCounters.INVALID_DROPPED)));

    /**
     * The node may call a Service from an address that is local only on this node, to which other nodes cannot reply.
     */
    private static final Rule MASQUERADE_OWN_CALLS =
            Rule.of(Target.MASQUERADE, Match.localSource(), Match.state(Match.State.DNAT));

    /**
     * What another nodeplane is taken to have written.
     *
     * @param agrees whether the kernel held those rules when it was read, but for the few that were changing
     */
    private record Assumed(NodePolicy policy, boolean agrees, Map<ObjectName, ServicePlan> plans) {}

    /** What another program does after an early reading is repaired like any later edit, so this is only a bound. */
    private static final Duration LIFE_OF_AN_EARLY_READING = Duration.ofSeconds(5);

    private final Driver driver;
    private final KernelFeatures kernel;
    /** Kept across failed syncs, which may already have removed the rules that these frontends were read from. */
    private final Set<IpPort> formerUdpFrontends = new HashSet<>();

    private @Nullable Layout layout;
    private Optional<Assumed> assumed = Optional.empty();
    private Optional<TableSnapshot> readEarly = Optional.empty();
    private final Deadline earlyReadingExpires = new Deadline(System::nanoTime);

    IptablesBackend(Driver driver, KernelFeatures kernel) {
        this.driver = driver;
        this.kernel = kernel;
    }

    /** Creates the backend, together with its drift detector, validator and inspector. */
    public static Dataplane dataplane(Driver driver, KernelFeatures kernel) {
        return new Dataplane(
                new IptablesBackend(driver, kernel),
                driver,
                new IptablesValidator(driver),
                (policy, plan) -> new RuleTrace(driver, policy, plan).compare());
    }

    @Override
    public Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException {
        Optional<Assumed> trusted =
                assumed.filter(state -> state.agrees() && state.policy().equals(policy));
        assumed = Optional.empty();
        Optional<TableSnapshot> early = readEarly.filter(_ -> !earlyReadingExpires.isDue());
        readEarly = Optional.empty();
        if (trusted.isPresent()) {
            trusted.get().plans().values().stream()
                    .flatMap(plan -> plan.ports().stream())
                    .filter(port -> port.protocol() == Protocol.UDP)
                    .forEach(port -> port.frontends().forEach(frontend -> formerUdpFrontends.add(frontend.at())));
            driver.commit(changesSince(trusted.get(), plans));
        } else {
            TableSnapshot snapshot = early.isPresent() ? early.get() : driver.read();
            formerUdpFrontends.addAll(snapshot.udpFrontends());
            boolean counted =
                    kernel.createCounters() && (snapshot.has(COUNTER_PROBE.id()) || driver.accepts(COUNTER_PROBE));
            driver.commit(declareAll(snapshot, policy, plans, counted));
        }
        if (policy.localhostNodePorts()) {
            kernel.routeLoopback(); // Safe only now that the loopback guard is in place.
        }
        Set<IpPort> found = Set.copyOf(formerUdpFrontends);
        formerUdpFrontends.clear();
        return found;
    }

    /** A node without our rules is quick to read again, and its kubelet may be writing the chain that we share. */
    @Override
    public void readAhead() throws IOException {
        readEarly = Optional.of(driver.read()).filter(snapshot -> snapshot.has(ProxyChains.NAT_NODE_PORTS));
        earlyReadingExpires.setAfter(LIFE_OF_AN_EARLY_READING);
    }

    /** Reads the kernel once. If the other process renders as we do, later plans are taken for written. */
    @Override
    public void standBy(NodePolicy policy, Collection<ServicePlan> written) throws IOException {
        Optional<Assumed> known = assumed.filter(state -> state.policy().equals(policy));
        if (known.isEmpty()) {
            assumed = Optional.empty();
            TableSnapshot snapshot = driver.read();
            Transaction all = declareAll(snapshot, policy, written, snapshot.has(COUNTER_PROBE.id()));
            boolean agrees = (written.isEmpty() ? all.size() == 0 : written.size() >= FEWEST_SERVICES_TO_TRUST)
                    && all.size() <= written.size() / 4;
            driver.assume(all);
            assumed = Optional.of(new Assumed(policy, agrees, byName(written)));
        } else if (known.get().agrees()) {
            driver.assume(changesSince(known.get(), written));
            assumed = Optional.of(new Assumed(policy, true, byName(written)));
        }
    }

    private Transaction declareAll(
            TableSnapshot snapshot, NodePolicy policy, Collection<ServicePlan> plans, boolean counted)
            throws IOException {
        Transaction transaction = driver.adopt(snapshot);
        if (counted) {
            transaction.declare(COUNTER_PROBE);
        }
        if (policy.anotherModeDrains()) {
            transaction.keep(ProxyChains.LOCAL_ADDRESS_GUARD);
        }
        transaction.declareTogether(
                Masquerade.chains(policy, policy.anotherModeDrains() ? List.of(MASQUERADE_OWN_CALLS) : List.of()));
        transaction.declare(FixedRules.forward(policy, !kernel.isLiberal(), counted));
        transaction.share(FixedRules.loopbackGuard(policy));
        FixedRules.hooks().forEach(transaction::hook);
        layout = new Layout(policy, counted);
        layout.place(plans, transaction);
        return transaction;
    }

    private Transaction changesSince(Assumed before, Collection<ServicePlan> plans) {
        return declare(PlanChange.between(before.plans(), plans));
    }

    private Transaction declare(List<PlanChange> changes) {
        Transaction transaction = driver.begin();
        requireNonNull(layout).place(changes.stream().map(PlanChange::after).toList(), transaction);
        return transaction;
    }

    private static Map<ObjectName, ServicePlan> byName(Collection<ServicePlan> plans) {
        return plans.stream().collect(toMap(ServicePlan::name, plan -> plan));
    }

    @Override
    public void update(List<PlanChange> changes) throws IOException {
        driver.commit(declare(changes));
    }
}
