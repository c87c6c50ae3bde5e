package io.nodeplane.nftables.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.FormerRoutes;
import io.nodeplane.core.sync.PlanRejection;
import io.nodeplane.core.sync.PlanValidator;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tries Services in a transaction that the kernel checks, and then undoes. */
record NftablesValidator(ProxyTable table, Sets sets) implements PlanValidator {
    /** Writing so many takes several seconds, during which no other Service can change. */
    private static final int MOST_ELEMENTS = 500_000;

    /** Each takes thousands of slots, however few endpoints it has. */
    private static final int MOST_HASHED_FRONTENDS = 32;

    @Override
    public Optional<String> limitExceededBy(ServicePlan plan) {
        int frontends =
                plan.ports().stream().mapToInt(port -> port.frontends().size()).sum();
        if (Scheduler.of(plan) != Scheduler.RANDOM && frontends > MOST_HASHED_FRONTENDS) {
            return Optional.of("it has " + frontends + " frontends, and with mh or sh nftables mode takes "
                    + MOST_HASHED_FRONTENDS + "; split the Service");
        }
        long elements = ServiceElements.count(plan);
        return elements <= MOST_ELEMENTS
                ? Optional.empty()
                : Optional.of("its frontends need " + elements + " elements, and nftables mode takes " + MOST_ELEMENTS
                        + "; split the Service");
    }

    @Override
    public Map<ObjectName, PlanRejection> findRefused(NodePolicy policy, Collection<ServicePlan> plans, Duration budget)
            throws IOException {
        Map<ObjectName, PlanRejection> refused = new HashMap<>();
        if (!plans.isEmpty()) {
            // If this throws, the fault is no Service's.
            table.check(TableLoad.atOnce(sets, policy, List.of()));
            Deadline end = new Deadline(System::nanoTime);
            end.setAfter(budget);
            bisect(policy, List.copyOf(plans), end, refused);
        }
        return refused;
    }

    @Override
    public Map<PortName, FormerRoutes> readFormerRoutes(List<PortPlan> ports) throws IOException {
        Map<PortName, FormerRoutes> routes = new HashMap<>();
        for (PortPlan port : ports) {
            for (boolean affinity : List.of(false, true)) {
                FormerRoutes found = new FormerRoutes(
                        endpointsOf(port, TrafficPolicy.CLUSTER, affinity),
                        endpointsOf(port, TrafficPolicy.LOCAL, affinity),
                        affinity);
                if (!found.isEmpty()) {
                    routes.put(port.name(), found);
                }
            }
        }
        return routes;
    }

    private void bisect(
            NodePolicy policy, List<ServicePlan> plans, Deadline end, Map<ObjectName, PlanRejection> refused) {
        if (refusalOf(policy, plans).isEmpty()) {
            return;
        }
        if (plans.size() == 1) {
            // Once more, as the kernel may only have been short of memory.
            refusalOf(policy, plans)
                    .ifPresent(reason -> refused.put(plans.getFirst().name(), new PlanRejection.Certain(reason)));
        } else if (end.isDue()) {
            plans.forEach(plan -> refused.put(plan.name(), new PlanRejection.Undecided()));
        } else {
            bisect(policy, plans.subList(0, plans.size() / 2), end, refused);
            bisect(policy, plans.subList(plans.size() / 2, plans.size()), end, refused);
        }
    }

    private Optional<String> refusalOf(NodePolicy policy, List<ServicePlan> plans) {
        return table.refusalOf(TableLoad.atOnce(sets, policy, plans));
    }

    /** Those of the first frontend that has any under this policy. */
    private List<IpPort> endpointsOf(PortPlan port, TrafficPolicy policy, boolean affinity) throws IOException {
        for (Frontend frontend : port.frontends()) {
            boolean outside = port.inClusterPolicyOf(frontend) != policy;
            if (!outside || FrontendKind.of(port, frontend).isLocal()) {
                List<IpPort> found = endpointsOf(
                        new Balancer(Scope.of(frontend), outside, affinity), Scope.keyOf(port.protocol(), frontend));
                if (!found.isEmpty()) {
                    return found;
                }
            }
        }
        return List.of();
    }

    private List<IpPort> endpointsOf(Balancer balancer, int[] frontend) throws IOException {
        List<IpPort> endpoints = new ArrayList<>();
        for (Element slot : table.findNumbered(new Element(sets.slots(balancer), frontend), 0)) {
            Optional<Element> entry = balancer.affinity()
                    ? table.find(new Element(sets.endpoints(balancer), Words.join(frontend, slot.data())))
                    : Optional.of(slot);
            entry.map(Element::data)
                    .ifPresent(words ->
                            endpoints.add(new IpPort(Words.address(sets.family(), words, 0), words[words.length - 1])));
        }
        return endpoints;
    }
}
