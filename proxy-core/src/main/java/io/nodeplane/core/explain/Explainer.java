package io.nodeplane.core.explain;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.health.ProxyProblems;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.Planner;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Comparison;
import io.nodeplane.core.sync.EngineView;
import io.nodeplane.core.sync.KnownService;
import io.nodeplane.core.sync.SyncStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Plans a Service again, as the engine does, and compares the result with the kernel's rules.
 *
 * @param oneRoutePerFrontend whether the mode sends all clients of a frontend to one list of endpoints
 */
public record Explainer(
        EngineView engine,
        ProxyProblems proxyProblems,
        ProxySettings settings,
        Supplier<Set<IpAddress>> localAddresses,
        boolean oneRoutePerFrontend) {
    private static final int MOST_SERVICES = 5;

    /** An address and port can belong to several Services, one for each protocol. */
    public List<Explanation> answer(ExplainQuery question) throws UnanswerableException {
        if (!engine.isListed()) {
            throw new UnanswerableException("the proxy has not read the Services yet; see nodeplane status");
        }
        return switch (question) {
            case ExplainQuery.Named(ObjectName name) -> List.of(explain(name, Optional.empty()));
            case ExplainQuery.At(IpPort at) -> explainOwnersOf(at);
            case ExplainQuery.Called(String name) ->
                explainEach(service -> service.name().name().equals(name), "named " + name + " in any namespace");
            case ExplainQuery.WithAddress(IpAddress address) ->
                explainEach(
                        service -> Claim.allOf(service).stream()
                                .anyMatch(claim -> !claim.isNodePort()
                                        && claim.at().address().equals(address)),
                        "with the address " + address);
        };
    }

    private List<Explanation> explainOwnersOf(IpPort at) throws UnanswerableException {
        AddressLookup lookup = new AddressLookup(at, servesNodePorts(at.address()));
        List<Service> services = engine.services();
        List<Explanation> explanations = new ArrayList<>();
        for (ObjectName owner : lookup.owners(services)) {
            explanations.add(explain(owner, Optional.of(lookup)));
        }
        if (explanations.isEmpty()) {
            throw lookup.nothingThere(services, engine.slices());
        }
        return explanations;
    }

    private List<Explanation> explainEach(Predicate<Service> test, String description) throws UnanswerableException {
        List<ObjectName> names = engine.services().stream()
                .filter(test)
                .map(Service::name)
                .sorted()
                .toList();
        if (names.isEmpty()) {
            throw new UnanswerableException("this node serves no Service " + description);
        }
        if (names.size() > MOST_SERVICES) {
            throw new UnanswerableException("there are " + names.size() + " Services " + description
                    + "; ask for one, such as " + names.getFirst());
        }
        List<Explanation> explanations = new ArrayList<>();
        for (ObjectName name : names) {
            explanations.add(explain(name, Optional.empty()));
        }
        return explanations;
    }

    private boolean servesNodePorts(IpAddress address) {
        NodePolicy policy = settings.policy(address.family(), engine.node(), localAddresses);
        return policy.servesNodePortsOn(address)
                && (address.isLoopback() || localAddresses.get().contains(address));
    }

    private Explanation explain(ObjectName name, Optional<AddressLookup> lookup) throws UnanswerableException {
        KnownService known = engine.service(name)
                .orElseThrow(() -> new UnanswerableException("this node serves no Service " + name
                        + "; it may not exist, or be headless, an ExternalName, or labelled for another proxy"));
        Set<String> notes = new LinkedHashSet<>();
        List<String> problems = new ArrayList<>(proxyProblems.reasonsToBeStale());
        problems.addAll(proxyProblems.takenPorts(port -> port == known.service().healthCheckNodePort()));
        known.lost().forEach((claim, winner) -> problems.add(claim.lostTo(winner)));
        List<Explanation.Family> families = new ArrayList<>();
        for (IpFamily family : IpFamily.values()) {
            if (lookup.filter(asked -> asked.at().address().family() != family).isPresent()) {
                continue;
            }
            if (known.service().clusterIp(family).isEmpty()) {
                known.slices().stream()
                        .filter(slice ->
                                slice.family() == family && !slice.endpoints().isEmpty())
                        .forEach(slice -> notes.add("the slice " + slice.name().name()
                                + " is left out, as the Service has no " + family + " cluster IP"));
            } else if (engine.families().contains(family)) {
                families.add(family(known, family, lookup, notes::add, problems::add));
            } else {
                problems.add("this node cannot proxy " + family
                        + ", as it lacks that family or working iptables tools for it");
            }
        }
        return new Explanation(
                name.toString(),
                settings.nodeName(),
                known.service().affinitySeconds(),
                families,
                List.copyOf(notes),
                problems,
                Map.of(),
                List.of());
    }

    private Explanation.Family family(
            KnownService known,
            IpFamily family,
            Optional<AddressLookup> lookup,
            Consumer<String> notes,
            Consumer<String> problems) {
        NodeTopology topology = settings.topology(family, known.node());
        NodePolicy policy = settings.policy(family, known.node(), localAddresses);
        ServicePlan whole = Planner.plan(
                known.service(), known.slices(), topology, known.lost().keySet());
        ServicePlan plan = lookup.map(asked -> narrowed(whole, asked)).orElse(whole);
        reportSyncs(engine.syncStatus(family), plan.name(), problems);
        PortExplainer paths = new PortExplainer(known, topology, policy, oneRoutePerFrontend);
        return new Explanation.Family(
                family.toString(),
                plan.ports().stream().map(port -> paths.of(port, notes)).toList(),
                plan.healthCheck().orElse(null),
                kernel(policy, plan, problems));
    }

    private Comparison kernel(NodePolicy policy, ServicePlan plan, Consumer<String> problems) {
        try {
            Comparison kernel = engine.compare(policy, plan);
            if (kernel.differs()) {
                problems.accept("the kernel's " + policy.family() + " rules are not those of this plan");
            }
            return kernel;
        } catch (IOException e) {
            problems.accept("the kernel's " + policy.family() + " rules cannot be read: " + e.getMessage());
            return Comparison.NOTHING;
        }
    }

    /** Narrows the plan to the ports that were asked about. A health-check port selects all ports. */
    private static ServicePlan narrowed(ServicePlan plan, AddressLookup asked) {
        List<PortPlan> reached = plan.ports().stream()
                .filter(port -> port.frontends().stream().anyMatch(asked::reaches))
                .toList();
        return reached.isEmpty() ? plan : plan.with(reached, plan.healthCheck());
    }

    private static void reportSyncs(SyncStatus.Report page, ObjectName service, Consumer<String> problems) {
        page.failureAsProblem().ifPresent(problems);
        page.setAside().stream()
                .filter(entry -> entry.service().equals(service.toString()))
                .forEach(entry -> problems.accept(
                        "it is set aside, so its last good " + page.family() + " rules stay: " + entry.reason()));
    }
}
