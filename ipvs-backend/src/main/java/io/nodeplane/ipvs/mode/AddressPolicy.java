package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Decides how each frontend's packets reach IPVS, from the node's, the API server's and the bindable addresses. */
final class AddressPolicy {
    private static final ObjectName API_SERVICE = new ObjectName("default", "kubernetes");

    enum Capture {
        /** The address is the node's own, or cannot be made so. */
        AS_IT_IS,
        /** The address goes on the dummy link, which takes all its ports. */
        BOUND,
        /** Only the frontend's port is taken. See {@link Aliases}. */
        ALIASED
    }

    private final List<IpAddress> nodePortAddresses;
    private final Set<IpAddress> own;
    private final Predicate<IpAddress> bindable;

    /** Binding one of these would capture the node's connection to the API server. */
    private final Set<IpAddress> apiServer;

    private final Aliases aliases;

    AddressPolicy(
            NodePolicy policy,
            Predicate<IpAddress> bindable,
            Set<IpAddress> own,
            Set<IpAddress> apiServer,
            Collection<ServicePlan> plans,
            boolean hasNetmap) {
        this.nodePortAddresses = own.stream()
                .filter(address ->
                        !address.isLoopback() && policy.nodePortAddresses().includes(address))
                .sorted()
                .toList();
        this.own = own;
        this.bindable = bindable;
        this.apiServer = new HashSet<>(apiServer);
        apiServersIn(plans).forEach(this.apiServer::add);
        List<IpAddress> taken = Stream.of(own.stream(), apiServer.stream(), reservedRangeUsedBy(plans, policy))
                .flatMap(addresses -> addresses)
                .toList();
        this.aliases = new Aliases(policy, aliasedAddressesIn(plans).toList(), taken, hasNetmap);
    }

    /** The addresses that get a virtual server for every node port. */
    List<IpAddress> nodePortAddresses() {
        return nodePortAddresses;
    }

    Set<IpAddress> own() {
        return own;
    }

    Aliases aliases() {
        return aliases;
    }

    /** A pod's usual way to the API server is a cluster IP, which must be bound like any other. */
    Capture captureOf(Frontend frontend) {
        IpAddress address = frontend.at().address();
        if (frontend instanceof Frontend.NodePort
                || own.contains(address)
                || address.toInetAddress().isMulticastAddress()) {
            return Capture.AS_IT_IS;
        }
        boolean belongsToNoHost = !frontend.isExternal() || (!apiServer.contains(address) && bindable.test(address));
        return belongsToNoHost ? Capture.BOUND : Capture.ALIASED;
    }

    Set<Claim> aliasedFrontendsIn(Collection<ServicePlan> plans) {
        Set<Claim> aliased = new HashSet<>();
        portsOf(plans)
                .forEach(port -> port.frontends().stream()
                        .filter(frontend -> captureOf(frontend) == Capture.ALIASED)
                        .forEach(frontend -> aliased.add(new Claim(port.protocol(), frontend.at()))));
        return aliased;
    }

    /** Records the changes. Returns false if they affect other Services, and the address policy must be rebuilt. */
    boolean admit(List<PlanChange> changes, NodePolicy policy) {
        List<ServicePlan> after = changes.stream().map(PlanChange::after).toList();
        return apiServersIn(after).allMatch(apiServer::contains)
                && reservedRangeUsedBy(after, policy).allMatch(aliases::reserve)
                && aliasedAddressesIn(after).allMatch(aliases::admit)
                && changes.stream()
                        .allMatch(change ->
                                contestedIn(change.before(), policy).equals(contestedIn(change.after(), policy)));
    }

    private List<IpAddress> contestedIn(ServicePlan plan, NodePolicy policy) {
        return aliases.exceptions().isEmpty()
                ? List.of()
                : Stream.concat(aliasedAddressesIn(List.of(plan)), reservedRangeUsedBy(List.of(plan), policy))
                        .filter(aliases::isContested)
                        .distinct()
                        .toList();
    }

    private Stream<IpAddress> aliasedAddressesIn(Collection<ServicePlan> plans) {
        return portsOf(plans)
                .flatMap(port -> port.frontends().stream())
                .filter(frontend -> captureOf(frontend) == Capture.ALIASED)
                .map(frontend -> frontend.at().address());
    }

    /** The frontends and endpoints that lie in the range of the aliases. */
    private static Stream<IpAddress> reservedRangeUsedBy(Collection<ServicePlan> plans, NodePolicy policy) {
        Cidr range = Aliases.rangeOf(policy.family());
        return portsOf(plans)
                .flatMap(port -> Stream.concat(
                        port.frontends().stream()
                                .map(frontend -> frontend.at().address())
                                .filter(range::contains),
                        addressesOf(port.cluster().destinations().within(range))));
    }

    /** The API server's own Service lists its real addresses, even when we reach it through a load balancer. */
    private static Stream<IpAddress> apiServersIn(Collection<ServicePlan> plans) {
        return portsOf(plans.stream()
                        .filter(plan -> plan.name().equals(API_SERVICE))
                        .toList())
                .flatMap(port -> addressesOf(port.cluster().destinations()));
    }

    private static Stream<PortPlan> portsOf(Collection<ServicePlan> plans) {
        return plans.stream().flatMap(plan -> plan.ports().stream());
    }

    private static Stream<IpAddress> addressesOf(List<Destination> destinations) {
        return destinations.stream().map(destination -> destination.at().address());
    }
}
