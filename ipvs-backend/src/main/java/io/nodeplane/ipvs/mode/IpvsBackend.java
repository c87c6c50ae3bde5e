package io.nodeplane.ipvs.mode;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.driver.TableSnapshot;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one family's virtual servers, sets and addresses equal to the plans.
 */
public final class IpvsBackend implements Backend {
    private static final Duration ADDRESS_POLL_PERIOD = Duration.ofSeconds(5);

    /**
     * What was read while another nodeplane wrote the kernel.
     *
     * @param usable whether it had written the iptables rules that we would, and was moving no frontend to an alias
     * @param settled the virtual servers whose real servers were as the plans said
     */
    private record Preparation(NodePolicy policy, boolean usable, Set<Claim> settled) {}

    private final IpvsKernel kernel;
    private final Driver driver;
    private final IpvsSettings settings;
    private final Supplier<Set<IpAddress>> apiServer;
    private final Schedulers schedulers;
    private final VirtualServers servers;
    private final AliasMigration migration;
    private final Deadline nextAddressPoll = new Deadline(System::nanoTime);

    /** Kept across failed syncs, which may already have removed the servers that these frontends were read from. */
    private final Set<IpPort> formerUdpFrontends = new HashSet<>();

    private volatile DesiredState desired = new DesiredState();
    private volatile @Nullable AppliedState adopted;

    /** Present from a {@link #standBy} until the first write. */
    private Optional<Preparation> preparation = Optional.empty();

    /** The supplier gives the API server's real addresses, which are never bound. */
    public IpvsBackend(
            IpvsKernel kernel,
            Driver driver,
            IpvsSettings settings,
            Supplier<Set<IpAddress>> apiServer,
            ProxyEvents events) {
        this.kernel = kernel;
        this.driver = driver;
        this.settings = settings;
        this.apiServer = apiServer;
        this.schedulers = new Schedulers(kernel.table(), settings.scheduler(), events);
        this.servers = new VirtualServers(kernel.table(), settings.drainTimeout(), System::nanoTime);
        this.migration = new AliasMigration(kernel, settings);
    }

    @Override
    public Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException {
        Optional<Preparation> usable = preparation.filter(
                prepared -> prepared.usable() && prepared.policy().equals(policy));
        preparation = Optional.empty();
        if (usable.isEmpty() || !takeOver(usable.get(), plans)) {
            adoptAndWrite(policy, plans);
        }
        Set<IpPort> found = Set.copyOf(formerUdpFrontends);
        formerUdpFrontends.clear();
        return found;
    }

    /** Does the slow parts of a reconcile: it reads every real server and the iptables rules, and works out what is desired. At most it probes for a scheduler. */
    @Override
    public void standBy(NodePolicy policy, Collection<ServicePlan> written) throws IOException {
        if (preparation.filter(prepared -> prepared.policy().equals(policy)).isPresent()) {
            return;
        }
        preparation = Optional.empty();
        KernelState found = KernelState.read(kernel, policy.family(), settings);
        var _ = adopt(found, policy, written);
        Transaction rules = driver.adopt(driver.read());
        new IpvsRules(policy, requireNonNull(adopted).addressPolicy().aliases()).declareAll(rules);
        driver.assume(rules);
        boolean usable = rules.size() == 0 && !migration.isUnderWay() && rulesAreIntact();
        preparation = Optional.of(new Preparation(policy, usable, servers.settled(desired::server)));
        // Their deadlines count from the takeover, which reads them again.
        servers.forgetDrains();
        migration.adopt(found, Set.of());
    }

    @Override
    public void update(List<PlanChange> changes) throws IOException {
        AppliedState state = requireNonNull(adopted);
        List<ServicePlan> plans = changes.stream().map(PlanChange::after).toList();
        plans.forEach(state::remember);
        // The node may have gained one of these addresses since we last looked, and then it must not be bound.
        boolean newOwnAddress =
                plans.stream().anyMatch(plan -> needsNewExternalAddress(plan, state)) && ownAddressesChanged(state);
        if (newOwnAddress || !state.addressPolicy().admit(changes, state.policy())) {
            adoptAndWrite(state.policy(), List.copyOf(state.plans().values()));
        } else {
            write(plans, state);
        }
    }

    @Override
    public boolean runPeriodicWork() throws IOException {
        AppliedState state = requireNonNull(adopted);
        servers.runPeriodicWork();
        List<ServicePlan> handedOver = migration.advance().stream()
                .flatMap(server -> ownerOf(server).stream())
                .map(PortName::service)
                .distinct()
                .map(owner -> requireNonNull(state.plans().get(owner)))
                .toList();
        if (!handedOver.isEmpty()) {
            write(handedOver, state);
        }
        return nextAddressPoll.renewIfDue(ADDRESS_POLL_PERIOD) && ownAddressesChanged(state);
    }

    /** This backend, together with its drift detector, validator and inspector. */
    public Dataplane dataplane() {
        return new Dataplane(
                this,
                new IpvsDriftDetector(kernel, servers, driver, () -> requireNonNull(adopted)),
                new IpvsValidator(kernel.table(), settings.scheduler(), () -> Optional.ofNullable(adopted)),
                (policy, plan) -> {
                    ServiceState wanted = stateOf(plan);
                    try (IpvsKernel reader = kernel.twin()) {
                        return ServiceStateReader.compare(reader, policy.family(), wanted);
                    }
                });
    }

    /** The Service port that a virtual server belongs to. Any thread may ask. */
    Optional<PortName> ownerOf(Claim server) {
        return desired.server(server).map(ServiceState.Server::port);
    }

    /** What the kernel should hold for the plan. Any thread may ask. */
    private ServiceState stateOf(ServicePlan plan) throws IOException {
        AppliedState state = adopted;
        if (state == null) {
            throw new IOException("the first sync has not read the node's addresses yet");
        }
        ServiceState wanted =
                ServiceState.of(plan, schedulers.expectedOf(plan), state.addressPolicy(), migration::stageOf);
        // Another Service's external IP may have taken the place of one of this one's node ports.
        List<ServiceState.Server> its = wanted.servers().stream()
                .filter(server -> !server.isNodePort()
                        || desired.server(server.key())
                                .map(ServiceState.Server::isNodePort)
                                .orElse(true))
                .toList();
        return new ServiceState(its, wanted.setEntries());
    }

    private void write(List<ServicePlan> plans, AppliedState state) throws NetlinkException {
        writeOf(declare(plans, desired, state), state).run();
    }

    private OrderedWrite writeOf(DesiredState.Touched touched, AppliedState state) {
        return new OrderedWrite(kernel.link(), servers, migration, desired, state, touched);
    }

    /**
     * Reads all again but the rules, and the real servers of Services that have not changed since they were settled.
     * Returns false, having written nothing, if that is not enough.
     */
    private boolean takeOver(Preparation prepared, Collection<ServicePlan> plans) throws IOException {
        AppliedState before = requireNonNull(adopted);
        KernelState found = KernelState.read(kernel, prepared.policy().family(), settings);
        List<PlanChange> changes = before.replannedIn(plans);
        migration.adopt(found, before.addressPolicy().aliasedFrontendsIn(plans));
        if (!kernel.link().exists()
                || !found.parked().isEmpty()
                || migration.isUnderWay()
                || !found.staleReaddressings().isEmpty()
                || !found.addresses().own().equals(before.addressPolicy().own())
                || !before.addressPolicy().admit(changes, prepared.policy())
                || !rulesAreIntact()) {
            return false;
        }
        formerUdpFrontends.addAll(found.udpFrontends());
        AppliedState state = AppliedState.of(prepared.policy(), before.addressPolicy(), found, plans);
        adopted = state;
        DesiredState.Touched changed =
                declare(changes.stream().map(PlanChange::after).toList(), desired, state);
        changed.servers().forEach(prepared.settled()::remove);
        OrderedWrite write = writeOf(adoptServers(found, prepared.settled()), state);
        write.prepare(found.sets());
        write.run();
        return true;
    }

    /** It starts no process while the tables stay as they were at the last call. */
    private boolean rulesAreIntact() throws IOException {
        return driver.checkNow().isEmpty();
    }

    private void adoptAndWrite(NodePolicy policy, Collection<ServicePlan> plans) throws IOException {
        kernel.link().create();
        KernelState found = KernelState.read(kernel, policy.family(), settings);
        formerUdpFrontends.addAll(found.udpFrontends());
        found.sets().remove(found.staleReaddressings());
        DesiredState.Touched touched = adopt(found, policy, plans);
        AppliedState state = requireNonNull(adopted);
        OrderedWrite write = writeOf(touched, state);
        write.prepare(found.sets());
        write.grow();
        // Read iptables only now, so that flushed servers and sets are restored before any process has to start.
        TableSnapshot tables = driver.read();
        formerUdpFrontends.addAll(tables.udpFrontends());
        openFrontends(write, found, tables, state);
        write.shrink();
    }

    /** Starts again from the kernel and these plans, and returns all that either has. */
    private DesiredState.Touched adopt(KernelState found, NodePolicy policy, Collection<ServicePlan> plans)
            throws IOException {
        schedulers.reset(found.servers());
        AddressPolicy addressPolicy = new AddressPolicy(
                policy,
                found.bindable(),
                found.addresses().own(),
                apiServer.get(),
                plans,
                driver.has(Extension.NETMAP));
        AppliedState state = AppliedState.of(policy, addressPolicy, found, plans);
        migration.adopt(found, addressPolicy.aliasedFrontendsIn(plans));
        adopted = state;
        DesiredState fresh = new DesiredState();
        var _ = declare(plans, fresh, state);
        desired = fresh;
        return adoptServers(found, Set.of());
    }

    /** Returns all that is desired, and all of a proxy's that the kernel has. */
    private DesiredState.Touched adoptServers(KernelState found, Set<Claim> settled) throws NetlinkException {
        DesiredState.Touched touched = desired.everything();
        // What we wrote earlier is ours even if nothing shows it any more, such as a node port on a lost address.
        touched.servers().addAll(servers.keys());
        touched.servers().addAll(found.proxyServers());
        // An excluded address that no Service has stays bound, so it keeps the entries that guard it too.
        Predicate<IpAddress> leftAlone = address -> settings.excludes(address)
                && found.addresses().bound().contains(address)
                && !desired.wantsBound(address);
        found.sets().setEntries().stream()
                .filter(setEntry -> setEntry.address().filter(leftAlone).isEmpty())
                .forEach(touched.setEntries()::add);
        found.proxyAddresses().forEach(address -> touched.setEntries().add(ProxySetEntry.ofAddress(address)));
        servers.adopt(
                found.servers().stream()
                        .filter(server -> touched.servers().contains(server.key()))
                        .toList(),
                settled);
        return touched;
    }

    /**
     * The guards go in before the addresses. The nat commit ends an earlier mode's DNAT, so if there may be any, it has
     * to wait until IPVS can take over. Otherwise one commit does both, which saves starting a process or two.
     */
    private void openFrontends(OrderedWrite write, KernelState found, TableSnapshot tables, AppliedState state)
            throws IOException {
        IpvsRules rules = new IpvsRules(state.policy(), state.addressPolicy().aliases());
        boolean inIpvsMode = tables.has(ProxyChains.NAT_NODE_PORT) && !tables.has(ProxyChains.NAT_NODE_PORTS);
        List<IpAddress> unbound = write.unbound();
        boolean twoCommits = !inIpvsMode
                && !(unbound.isEmpty()
                        && write.readdressings().allMatch(state.sets().setEntries()::contains));
        if (inIpvsMode) {
            // The commit may move a live frontend to another alias.
            write.bind(unbound.stream()
                    .filter(address -> desired.wants(ProxySetEntry.ofAlias(address)))
                    .toList());
        }
        Transaction first = driver.adopt(tables);
        if (twoCommits) {
            first.keepEverything();
            rules.declareGuards(first);
        } else {
            rules.declareAll(first);
        }
        driver.commit(first);
        write.bind(write.unbound());
        migration.park(found, state);
        write.readdress();
        if (twoCommits) {
            Transaction second = driver.adopt(driver.read());
            rules.declareAll(second);
            driver.commit(second);
        }
    }

    private DesiredState.Touched declare(Collection<ServicePlan> plans, DesiredState into, AppliedState state)
            throws NetlinkException {
        Map<ObjectName, ServiceState> services = new LinkedHashMap<>();
        for (ServicePlan plan : plans) {
            services.put(
                    plan.name(), ServiceState.of(plan, schedulers.of(plan), state.addressPolicy(), migration::stageOf));
        }
        return into.replace(services);
    }

    private boolean ownAddressesChanged(AppliedState state) throws NetlinkException {
        return !kernel.link()
                .addresses(state.policy().family())
                .own()
                .equals(state.addressPolicy().own());
    }

    private static boolean needsNewExternalAddress(ServicePlan plan, AppliedState state) {
        return plan.ports().stream()
                .flatMap(port -> port.frontends().stream())
                .filter(Frontend::isExternal)
                .anyMatch(frontend -> state.addressPolicy().captureOf(frontend) == AddressPolicy.Capture.BOUND
                        && !state.bound().contains(frontend.at().address()));
    }
}
