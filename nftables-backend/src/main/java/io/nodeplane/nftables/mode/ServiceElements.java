package io.nodeplane.nftables.mode;

import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.Words;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** All that one Service adds to the table. It is data alone, so writing it makes the kernel validate nothing. */
final class ServiceElements {
    /** The elements that name one of its frontends. */
    final Rows own = new Rows();

    /** The elements that another Service may need too. */
    final Rows shared = new Rows();

    final Set<Group> groups = new HashSet<>();

    private final Sets sets;
    private final Scheduler scheduler;
    private final IdentityHashMap<Route, RouteElements> routes = new IdentityHashMap<>();
    private final List<int[]> hairpins = new ArrayList<>();

    /** The ends of the elements of {@link Sets#slots} and {@link Sets#endpoints}. */
    private record RouteElements(List<int[]> slots, List<int[]> endpoints) {}

    ServiceElements(ServicePlan plan, Sets sets) {
        this.sets = sets;
        this.scheduler = Scheduler.of(plan);
        for (PortPlan port : plan.ports()) {
            routes.clear();
            port.frontends().forEach(frontend -> add(port, frontend));
        }
        shared.add(new Element(sets.hairpins()), Rows.inOrder(hairpins));
    }

    /** About how many elements the plan has, without making them. */
    static long count(ServicePlan plan) {
        long count = 0;
        for (PortPlan port : plan.ports()) {
            for (TrafficPolicy policy : EnumSet.of(TrafficPolicy.CLUSTER, port.externalPolicy())) {
                if (port.route(policy) instanceof Route.Balance(List<Destination> endpoints)) {
                    long slots = Slots.count(endpoints, Scheduler.of(plan));
                    count += port.frontends().size() * (slots + (port.affinitySeconds() > 0 ? endpoints.size() : 0));
                }
            }
            for (Frontend frontend : port.frontends()) {
                count += 1
                        + (frontend instanceof Frontend.LoadBalancerIp(IpPort _, SourceRanges.Only(List<Cidr> ranges))
                                ? ranges.size()
                                : 0);
            }
        }
        return count;
    }

    private void add(PortPlan port, Frontend frontend) {
        Scope scope = Scope.of(frontend);
        int[] key = Scope.keyOf(port.protocol(), frontend);
        if (!frontend.isExternal()) {
            shared.add(new Element(sets.clusterIps(), Words.of(frontend.at().address())));
        }
        switch (port.routeOf(frontend)) {
            case Route.Reject() -> own.add(new Element(sets.rejected(scope), key));
            case Route.Drop() -> own.add(new Element(sets.dropped(scope), key));
            case Route.Balance _ -> {}
        }
        if (!(port.route(port.inClusterPolicyOf(frontend)) instanceof Route.Balance inCluster)) {
            return;
        }
        FrontendKind kind = FrontendKind.of(port, frontend);
        boolean affinity = port.affinitySeconds() > 0;
        own.add(new Element(sets.frontends(kind), key));
        balance(new Balancer(scope, false, affinity), key, inCluster, port.affinitySeconds());
        if (kind.isLocal() && port.local() instanceof Route.Balance local) {
            balance(new Balancer(scope, true, affinity), key, local, port.affinitySeconds());
        }
        if (frontend instanceof Frontend.LoadBalancerIp(IpPort _, SourceRanges.Only(List<Cidr> ranges))) {
            own.add(new Element(sets.guarded(), key));
            ranges.forEach(
                    range -> join(new Group.Prefix(range.prefixLength()), Words.join(key, Words.of(range.base()))));
        }
    }

    private void balance(Balancer balancer, int[] key, Route.Balance route, int affinitySeconds) {
        RouteElements elements =
                routes.computeIfAbsent(route, _ -> elementsOf(route.destinations(), balancer.affinity()));
        own.add(new Element(sets.slots(balancer), key), elements.slots());
        if (elements.slots().size() > 1) {
            join(
                    new Group.Pool(
                            balancer, scheduler, Slots.modulus(elements.slots().size())),
                    key);
        }
        if (balancer.affinity()) {
            own.add(new Element(sets.endpoints(balancer), key), elements.endpoints());
            join(new Group.Timeout(balancer, affinitySeconds), key);
        }
    }

    private void join(Group group, int[] key) {
        groups.add(group);
        own.add(new Element(sets.of(group), key));
    }

    private RouteElements elementsOf(List<Destination> destinations, boolean affinity) {
        List<IpAddress> tokens = affinity ? tokensOf(destinations) : List.of();
        List<int[]> values = new ArrayList<>(destinations.size());
        List<int[]> endpoints = new ArrayList<>(tokens.size());
        for (Destination destination : destinations) {
            int[] value = Words.of(destination.at());
            if (affinity) {
                int[] token = Words.of(tokens.get(values.size()));
                endpoints.add(Words.join(token, value));
                value = token;
            }
            values.add(value);
            if (destination.mayHairpin()) {
                int[] address = Words.of(destination.at().address());
                hairpins.add(Words.join(address, address));
            }
        }
        int[] owners = Slots.deal(destinations, scheduler);
        List<int[]> slots = new ArrayList<>(owners.length);
        for (int owner : owners) {
            slots.add(Words.join(new int[] {slots.size()}, values.get(owner)));
        }
        return new RouteElements(slots, Rows.inOrder(endpoints));
    }

    /** A client's entry has room for only an address. That is the endpoint's own, unless an earlier endpoint has it too. */
    private static List<IpAddress> tokensOf(List<Destination> sorted) {
        List<IpAddress> tokens = new ArrayList<>(sorted.size());
        Set<IpAddress> taken = new HashSet<>();
        for (Destination destination : sorted) {
            IpAddress token = destination.at().address();
            if (!tokens.isEmpty()
                    && sorted.get(tokens.size() - 1).at().address().equals(token)) {
                if (taken.isEmpty()) {
                    sorted.forEach(other -> taken.add(other.at().address()));
                }
                long low = token.low() ^ ((long) destination.at().port() << 16);
                while (!taken.add(token)) {
                    token = new IpAddress(token.family(), token.high(), low++ & 0xffffffffL);
                }
            }
            tokens.add(token);
        }
        return tokens;
    }
}
