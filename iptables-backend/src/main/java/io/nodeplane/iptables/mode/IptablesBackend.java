package io.nodeplane.iptables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.Comparison;
import io.nodeplane.core.sync.Refusal;
import io.nodeplane.core.sync.Remains;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.DryRun;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.Snapshot;
import io.nodeplane.iptables.driver.TableReader;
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
    /** Nothing jumps here. The chain is proof that the kernel has the nfacct match, so a restart need not try again. */
    private static final Chain COUNTER_PROBE = ChainId.filter("KUBE-FW-NFACCT-WORKS")
            .with(Rule.of(Target.RETURN, Match.count(PacketCounters.INVALID_DROPPED)));

    private final Driver driver;
    private final Kernel kernel;
    /** Kept across failed attempts, which may already have removed the rules that showed them. */
    private final Set<IpPort> formerUdpFrontends = new HashSet<>();

    private @Nullable Layout layout;

    public IptablesBackend(Driver driver, Kernel kernel) {
        this.driver = driver;
        this.kernel = kernel;
    }

    /** What a start would write into empty tables, as the input of {@code iptables-restore --noflush}. It asks no kernel anything. */
    public static List<String> render(NodePolicy policy, List<ServicePlan> plans) throws IOException {
        return DryRun.print(
                policy.family(), driver -> new IptablesBackend(driver, new DryRunKernel()).reconcile(policy, plans));
    }

    /** What other programs have set up that keeps any mode's hooks from working. */
    public static List<TableReader.Obstacle> obstaclesIn(Iptables tools) throws IOException {
        return Driver.obstaclesTo(tools, FixedRules.hooks());
    }

    /**
     * What another mode's last connections need while they drain.
     *
     * @param chains its chains that stay, with their hooks
     * @param postrouting rules that go ahead of the usual masquerading
     */
    public record Carryover(Set<ChainId> chains, List<Rule> postrouting) {
        public static final Carryover NONE = new Carryover(Set.of(), List.of());
    }

    @Override
    public Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException {
        return reconcile(policy, plans, Carryover.NONE);
    }

    public Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans, Carryover carryover)
            throws IOException {
        Snapshot snapshot = driver.read();
        formerUdpFrontends.addAll(snapshot.udpFrontends());
        boolean counted =
                kernel.createCounters() && (snapshot.has(COUNTER_PROBE.id()) || driver.accepts(COUNTER_PROBE));

        Transaction transaction = driver.adopt(snapshot);
        if (counted) {
            transaction.declare(COUNTER_PROBE);
        }
        carryover.chains().forEach(transaction::keep);
        transaction.declareTogether(Masquerade.chains(policy, carryover.postrouting()));
        transaction.declare(FixedRules.forward(policy, !kernel.isLiberal(), counted));
        transaction.share(FixedRules.loopbackGuard(policy));
        FixedRules.hooks().forEach(transaction::hook);
        layout = new Layout(policy, counted);
        layout.place(plans, transaction);
        driver.commit(transaction);

        if (policy.localhostNodePorts()) {
            kernel.routeLoopback(); // Only now that the guard is in.
        }
        Set<IpPort> found = Set.copyOf(formerUdpFrontends);
        formerUdpFrontends.clear();
        return found;
    }

    @Override
    public void update(List<PlanChange> changes) throws IOException {
        Transaction transaction = driver.begin();
        requireNonNull(layout).place(changes.stream().map(PlanChange::after).toList(), transaction);
        driver.commit(transaction);
    }

    @Override
    public Optional<Audit> glance() throws IOException {
        return driver.glance();
    }

    @Override
    public Audit audit() {
        return driver.audit();
    }

    @Override
    public Optional<String> limitExceededBy(ServicePlan plan) {
        return ServiceLimits.exceededBy(plan);
    }

    @Override
    public Map<ObjectName, Refusal> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException {
        Map<ObjectName, ServicePlan> byName = plans.stream().collect(toMap(ServicePlan::name, plan -> plan));
        return driver.findRefused(
                byName.keySet(),
                budget,
                name -> ServiceRules.of(requireNonNull(byName.get(name)), policy, false)
                        .everything());
    }

    @Override
    public Map<PortName, Remains> recall(List<PortPlan> ports) throws IOException {
        return new FormerEndpoints(driver).of(ports);
    }

    @Override
    public Comparison compare(NodePolicy policy, ServicePlan plan) throws IOException {
        return new RuleTrace(driver, policy, plan).compare();
    }
}
