package io.nodeplane.core.plan;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SliceChange;
import io.nodeplane.core.net.IpFamily;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Plans as {@link Planner} does. For a Service of many slices it remembers the last choice of endpoints, and chooses again
 * only among those of the slices that have changed. Not thread-safe.
 */
public final class IncrementalPlanner {
    /** With fewer, planning the whole Service is as quick. */
    static final int FEWEST_SLICES = 8;

    private record Key(ObjectName service, IpFamily family) {}

    /** It shares its lists with the plan, and its slices with the cluster's state. */
    private record LastPlanned(
            Service service, List<Slice> slices, NodeTopology topology, Map<Service.Port, PortEndpoints> ports) {
        /** Leaves out a port whose endpoints must all be chosen again. */
        void update(SliceChange change, Map<Service.Port, PortEndpoints> into) {
            ports.forEach((port, endpoints) ->
                    endpoints.after(change, service, port, topology).ifPresent(now -> into.put(port, now)));
        }
    }

    private final Map<Key, LastPlanned> last = new HashMap<>();

    /** Its parameters are those of {@link Planner#plan(Service, List, NodeTopology, Set)}. */
    public ServicePlan plan(Service service, List<Slice> slices, NodeTopology topology, Set<Claim> lost) {
        Key key = new Key(service.name(), topology.family());
        LastPlanned before = last.remove(key);
        if (slices.size() < FEWEST_SLICES
                || service.clusterIp(topology.family()).isEmpty()) {
            return Planner.plan(service, slices, topology, lost);
        }
        Map<Service.Port, PortEndpoints> ports = new HashMap<>();
        if (before != null
                && before.service().equals(service)
                && before.topology().equals(topology)) {
            SliceChange.between(before.slices(), slices, topology.family())
                    .ifPresent(change -> before.update(change, ports));
        }
        last.put(key, new LastPlanned(service, List.copyOf(slices), topology, ports));
        return Planner.plan(
                service,
                port -> ports.computeIfAbsent(port, _ -> PortEndpoints.of(service, port, slices, topology)),
                topology,
                lost);
    }

    public void forget(ObjectName service) {
        for (IpFamily family : IpFamily.values()) {
            last.remove(new Key(service, family));
        }
    }
}
