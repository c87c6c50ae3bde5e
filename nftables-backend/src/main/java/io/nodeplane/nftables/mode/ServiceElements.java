package io.nodeplane.nftables.mode;

import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destinations;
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
    private final IdentityHashMap<Route, RouteEnds> routes = new IdentityHashMap<>();
    private final ArrayList<IpAddress> hairpins = new ArrayList<>();
    private int slots;

    ServiceElements(ServicePlan plan, Sets sets) {
        this.sets = sets;
        this.scheduler = Scheduler.of(plan);
        for (PortPlan port : plan.ports()) {
            routes.clear();
            port.frontends().forEach(frontend -> add(port, frontend));
        }
        shared.add(new Element(sets.hairpins()), hairpinEnds());
        routes.clear();
        hairpins.clear();
        hairpins.trimToSize();
    }

    int slots() {
        return slots;
    }

    /** About how many elements the plan has, without making them. */
    static long count(ServicePlan plan) {
        long count = 0;
        for (PortPlan port : plan.ports()) {
            for (TrafficPolicy policy : EnumSet.of(TrafficPolicy.CLUSTER, port.externalPolicy())) {
                if (port.route(policy) instanceof Route.Balance(Destinations endpoints)) {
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
        RouteEnds ends = routes.computeIfAbsent(route, _ -> endsOf(route.destinations(), balancer.affinity()));
        own.add(new Element(sets.slots(balancer), key), ends.slots);
        slots += ends.slots.count;
        if (ends.slots.count > 1) {
            join(new Group.Pool(balancer, scheduler, Slots.modulus(ends.slots.count)), key);
        }
        if (balancer.affinity()) {
            own.add(new Element(sets.endpoints(balancer), key), ends.endpoints);
            join(new Group.Timeout(balancer, affinitySeconds), key);
        }
    }

    private void join(Group group, int[] key) {
        groups.add(group);
        own.add(new Element(sets.of(group), key));
    }

    private RouteEnds endsOf(Destinations destinations, boolean affinity) {
        destinations
                .thatMayHairpin()
                .forEach(destination -> hairpins.add(destination.at().address()));
        return new RouteEnds(destinations, scheduler, affinity);
    }

    /** An address may come more than once, as the shared elements are counted. */
    private Rows.Ends hairpinEnds() {
        hairpins.sort(null);
        Rows.Ends ends = new Rows.Ends(hairpins.size(), 2 * sets.family().bits() / 32);
        int at = 0;
        for (IpAddress address : hairpins) {
            at = Words.put(address, ends.words, Words.put(address, ends.words, at));
        }
        return ends;
    }
}
