package io.nodeplane.ipvs.mode;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Claim;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The sum of every {@link ServiceState}, and which parts of it have changed since the kernel was last written. */
final class DesiredState {
    /** The servers and set entries to compare again. Each may now be wanted, unwanted or different. */
    record Touched(Set<Claim> servers, Set<ProxySetEntry> setEntries) {}

    private final Map<ObjectName, ServiceState> services = new LinkedHashMap<>();
    private final Map<ProxySetEntry, Integer> users = new HashMap<>();

    /** Concurrent, because the metrics' thread asks who owns a server. */
    private final Map<Claim, ServiceState.Server> byAddress = new ConcurrentHashMap<>();

    private final Map<Claim, ServiceState.Server> byNodePort = new ConcurrentHashMap<>();

    Touched replace(Map<ObjectName, ServiceState> changed) {
        Touched touched = new Touched(new LinkedHashSet<>(), new LinkedHashSet<>());
        // Remove all old states first, because a frontend may be moving between two Services of the batch.
        for (ObjectName name : changed.keySet()) {
            ServiceState old = requireNonNullElse(services.remove(name), ServiceState.NONE);
            old.servers().forEach(server -> {
                index(server).remove(server.key());
                touched.servers().add(server.key());
            });
            old.setEntries()
                    .forEach(setEntry -> users.computeIfPresent(setEntry, (_, count) -> count == 1 ? null : count - 1));
            touched.setEntries().addAll(old.setEntries());
        }
        changed.forEach((name, service) -> {
            if (!service.equals(ServiceState.NONE)) {
                services.put(name, service);
            }
            service.servers().forEach(server -> {
                index(server).put(server.key(), server);
                touched.servers().add(server.key());
            });
            service.setEntries().forEach(setEntry -> users.merge(setEntry, 1, Integer::sum));
            touched.setEntries().addAll(service.setEntries());
        });
        return touched;
    }

    /** Each Service's entries keep their order. */
    Touched everything() {
        Touched all = new Touched(new LinkedHashSet<>(), new LinkedHashSet<>());
        services.values().forEach(service -> {
            service.servers().forEach(server -> all.servers().add(server.key()));
            all.setEntries().addAll(service.setEntries());
        });
        return all;
    }

    /** An external IP that is the node's own address beats a node port of the same number, as in iptables mode. */
    Optional<ServiceState.Server> server(Claim key) {
        return Optional.ofNullable(byAddress.get(key)).or(() -> Optional.ofNullable(byNodePort.get(key)));
    }

    boolean wants(ProxySetEntry setEntry) {
        return users.containsKey(setEntry);
    }

    boolean wantsBound(IpAddress address) {
        return ProxySetEntry.thatBind(address).anyMatch(this::wants);
    }

    private Map<Claim, ServiceState.Server> index(ServiceState.Server server) {
        return server.isNodePort() ? byNodePort : byAddress;
    }
}
