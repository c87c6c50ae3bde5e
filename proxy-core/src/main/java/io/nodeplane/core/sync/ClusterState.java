package io.nodeplane.core.sync;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.IncrementalPlanner;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.ServicePlan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The latest version of every object, indexed so that an event leads straight to the Services it touches.
 *
 * <p>Only the sync thread changes it. The lock is for the methods that {@link EngineView} calls from others.
 */
final class ClusterState {
    private final Map<ObjectName, Service> services = new HashMap<>();
    private final Map<ObjectName, Slice> slices = new HashMap<>();
    private final Map<ObjectName, List<Slice>> slicesByService = new HashMap<>();
    private final Map<ObjectName, List<Cidr>> serviceCidrs = new HashMap<>();
    private final Claims claims = new Claims();
    private final IncrementalPlanner planner = new IncrementalPlanner();
    private final ProxyEvents events;
    private Optional<Node> node = Optional.empty();
    private boolean listed;

    ClusterState(ProxyEvents events) {
        this.events = events;
    }

    /** Stores the events, and names the Services whose plans they may change. */
    synchronized void apply(List<ClusterEvent> batch, Consumer<ObjectName> dirty) {
        batch.forEach(event -> apply(event, dirty));
    }

    private void apply(ClusterEvent event, Consumer<ObjectName> dirty) {
        switch (event) {
            case ClusterEvent.ServiceSet(Service service) -> {
                if (!service.equals(services.get(service.name()))) {
                    removeService(service.name(), dirty);
                    services.put(service.name(), service);
                    claims.add(service, dirty);
                    dirty.accept(service.name());
                }
            }
            case ClusterEvent.ServiceGone(ObjectName name) -> removeService(name, dirty);
            case ClusterEvent.SliceSet(Slice slice) -> {
                removeSlice(slice.name(), dirty);
                slices.put(slice.name(), slice);
                List<Slice> siblings = slicesByService.computeIfAbsent(slice.service(), _ -> new ArrayList<>(1));
                siblings.add(slice);
                siblings.sort(comparing(Slice::name));
                dirty.accept(slice.service());
            }
            case ClusterEvent.SliceGone(ObjectName name) -> removeSlice(name, dirty);
            case ClusterEvent.NodeSet(Node known) -> node = Optional.of(known);
            case ClusterEvent.NodeGone() -> node = Optional.empty();
            case ClusterEvent.ServiceCidrSet(ObjectName name, List<Cidr> ranges) -> serviceCidrs.put(name, ranges);
            case ClusterEvent.ServiceCidrGone(ObjectName name) -> serviceCidrs.remove(name);
            case ClusterEvent.Listed() -> listed = true;
        }
    }

    ServicePlan plan(ObjectName name, NodeTopology topology) {
        Service service = services.get(name);
        if (service == null) {
            return ServicePlan.none(name);
        }
        Map<Claim, ObjectName> lost = claims.lostBy(service);
        lost.forEach((claim, winner) ->
                events.serviceWarning(name, service.uid(), "AddressConflict", "SyncProxyRules", claim.lostTo(winner)));
        List<Slice> its = slicesByService.getOrDefault(name, List.of());
        for (Slice slice : its) {
            slice.weight()
                    .rejected()
                    .ifPresent(text -> events.serviceWarning(
                            name,
                            service.uid(),
                            "InvalidAnnotation",
                            "SyncProxyRules",
                            Weight.ANNOTATION + " on " + slice.name() + " must be from 1 to " + Weight.LARGEST
                                    + ", not \"" + text + "\"; using "
                                    + slice.weight().value()));
        }
        return planner.plan(service, its, topology, lost.keySet());
    }

    boolean hasTriggerOf(Slice slice) {
        Slice known = slices.get(slice.name());
        return known != null && Objects.equals(known.triggered(), slice.triggered());
    }

    /** The ranges of all ServiceCIDRs, in a fixed order. */
    List<Cidr> serviceRanges() {
        return serviceCidrs.values().stream()
                .flatMap(List::stream)
                .distinct()
                .sorted(comparing(Cidr::base).thenComparingInt(Cidr::prefixLength))
                .toList();
    }

    Set<ObjectName> serviceNames() {
        return services.keySet();
    }

    synchronized List<Service> services() {
        return List.copyOf(services.values());
    }

    synchronized List<Slice> slices() {
        return List.copyOf(slices.values());
    }

    synchronized Optional<KnownService> known(ObjectName name) {
        return Optional.ofNullable(services.get(name))
                .map(service -> new KnownService(
                        service,
                        List.copyOf(slicesByService.getOrDefault(name, List.of())),
                        claims.lostBy(service),
                        node));
    }

    synchronized Optional<Node> node() {
        return node;
    }

    synchronized boolean isListed() {
        return listed;
    }

    private void removeService(ObjectName name, Consumer<ObjectName> dirty) {
        Service old = services.remove(name);
        if (old != null) {
            claims.remove(old, dirty);
            planner.forget(name);
            dirty.accept(name);
        }
    }

    private void removeSlice(ObjectName name, Consumer<ObjectName> dirty) {
        Slice old = slices.remove(name);
        if (old != null) {
            List<Slice> siblings = requireNonNull(slicesByService.get(old.service()));
            siblings.removeIf(slice -> slice.name().equals(name));
            if (siblings.isEmpty()) {
                slicesByService.remove(old.service());
            }
            dirty.accept(old.service());
        }
    }
}
