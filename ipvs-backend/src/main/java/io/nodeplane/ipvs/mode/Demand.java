package io.nodeplane.ipvs.mode;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Claim;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The sum of all Services' footprints, and which parts of it have changed since the kernel was last written. */
final class Demand {
    /** What to look at again. Each may now be wanted, unwanted or different. */
    record Touched(Set<Claim> servers, Set<Membership> memberships) {}

    private final Map<ObjectName, Footprint> footprints = new HashMap<>();
    private final Map<Membership, Integer> users = new HashMap<>();

    /** Concurrent, because the metrics' thread asks who owns a server. */
    private final Map<Claim, Footprint.Server> byAddress = new ConcurrentHashMap<>();

    private final Map<Claim, Footprint.Server> byNodePort = new ConcurrentHashMap<>();

    Touched replace(Map<ObjectName, Footprint> changed) {
        Touched touched = new Touched(new LinkedHashSet<>(), new LinkedHashSet<>());
        // All the old go first, because a frontend may be moving from one Service of the batch to another.
        for (ObjectName name : changed.keySet()) {
            Footprint old = requireNonNullElse(footprints.remove(name), Footprint.NONE);
            old.servers().forEach(server -> {
                index(server).remove(server.key());
                touched.servers().add(server.key());
            });
            old.memberships()
                    .forEach(membership ->
                            users.computeIfPresent(membership, (_, count) -> count == 1 ? null : count - 1));
            touched.memberships().addAll(old.memberships());
        }
        changed.forEach((name, footprint) -> {
            if (!footprint.equals(Footprint.NONE)) {
                footprints.put(name, footprint);
            }
            footprint.servers().forEach(server -> {
                index(server).put(server.key(), server);
                touched.servers().add(server.key());
            });
            footprint.memberships().forEach(membership -> users.merge(membership, 1, Integer::sum));
            touched.memberships().addAll(footprint.memberships());
        });
        return touched;
    }

    /** An external IP that is the node's own address beats a node port of the same number, as in iptables mode. */
    Optional<Footprint.Server> server(Claim key) {
        return Optional.ofNullable(byAddress.get(key)).or(() -> Optional.ofNullable(byNodePort.get(key)));
    }

    boolean wants(Membership membership) {
        return users.containsKey(membership);
    }

    boolean wantsBound(IpAddress address) {
        return Membership.thatBind(address).anyMatch(this::wants);
    }

    private Map<Claim, Footprint.Server> index(Footprint.Server server) {
        return server.isNodePort() ? byNodePort : byAddress;
    }
}
