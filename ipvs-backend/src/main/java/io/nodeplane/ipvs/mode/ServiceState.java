package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.ipset.SetEntry;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.ipvs.mode.AddressPolicy.Capture;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Everything that one Service needs in the kernel. Other Services may need some of the same set entries. */
record ServiceState(List<Server> servers, List<ProxySetEntry> setEntries) {
    static final ServiceState NONE = new ServiceState(List.of(), List.of());

    /**
     * A virtual server as it should be.
     *
     * @param frontend what clients call, which differs from the key if that is an alias
     */
    record Server(
            Claim key,
            Claim frontend,
            boolean isNodePort,
            PortName port,
            Scheduling scheduling,
            Destinations destinations) {}

    static ServiceState of(
            ServicePlan plan,
            String scheduler,
            AddressPolicy addressPolicy,
            Function<Claim, AliasMigration.Stage> migration) {
        List<Server> servers = new ArrayList<>();
        Set<ProxySetEntry> setEntries = new LinkedHashSet<>();
        for (PortPlan port : plan.ports()) {
            Scheduling scheduling = Scheduling.of(scheduler, port.affinitySeconds());
            Set<Destinations> seen = Collections.newSetFromMap(new IdentityHashMap<>());
            for (Frontend frontend : port.frontends()) {
                Destinations destinations = destinations(port, frontend);
                Capture capture = addressPolicy.captureOf(frontend);
                boolean isNodePort = frontend instanceof Frontend.NodePort;
                for (Claim called : keys(port, frontend, addressPolicy)) {
                    classify(port, frontend, called, setEntries);
                    List<Claim> keys = List.of(called);
                    if (capture == Capture.ALIASED) {
                        AliasMigration.Stage stage = migration.apply(called);
                        Claim alias = addressPolicy.aliases().of(called);
                        keys = stage == AliasMigration.Stage.DONE ? List.of(alias) : List.of(alias, called);
                        if (stage != AliasMigration.Stage.PINNED) {
                            setEntries.add(ProxySetEntry.of(ProxySet.NP_ALIASED, called));
                        }
                    }
                    for (Claim key : keys) {
                        servers.add(new Server(key, called, isNodePort, port.name(), scheduling, destinations));
                        if (capture != Capture.AS_IT_IS) {
                            IpAddress address = key.at().address();
                            setEntries.add(
                                    key.equals(called)
                                            ? ProxySetEntry.ofAddress(address)
                                            : ProxySetEntry.ofAlias(address));
                        }
                    }
                }
                if (frontend instanceof Frontend.LoadBalancerIp) {
                    plan.healthCheck().ifPresent(check -> {
                        IpPort at = new IpPort(frontend.at().address(), check.port());
                        setEntries.add(ProxySetEntry.of(ProxySet.NP_HEALTH_CHECK, new Claim(Protocol.TCP, at)));
                    });
                }
                // Frontends share their lists, and a long one is worth going through only once.
                if (seen.add(destinations)) {
                    destinations
                            .thatMayHairpin()
                            .forEach(destination -> setEntries.add(hairpin(port.protocol(), destination.at())));
                }
            }
        }
        plan.healthCheck()
                .ifPresent(check -> setEntries.add(
                        new ProxySetEntry(ProxySet.HEALTH_CHECK_NODE_PORT, new SetEntry.Port(check.port()))));
        return new ServiceState(List.copyOf(servers), List.copyOf(setEntries));
    }

    /**
     * A virtual server without destinations refuses connections. One that drops outside clients still serves pods and
     * the node.
     */
    static Destinations destinations(PortPlan port, Frontend frontend) {
        return port.route(port.sharedPolicyOf(frontend)).destinations();
    }

    static List<Claim> keys(PortPlan port, Frontend frontend, AddressPolicy addressPolicy) {
        List<IpAddress> addresses = frontend instanceof Frontend.NodePort
                ? addressPolicy.nodePortAddresses()
                : List.of(frontend.at().address());
        return addresses.stream()
                .map(address -> new Claim(
                        port.protocol(), new IpPort(address, frontend.at().port())))
                .toList();
    }

    private static void classify(PortPlan port, Frontend frontend, Claim key, Set<ProxySetEntry> setEntries) {
        boolean local = port.policyOf(frontend) == TrafficPolicy.LOCAL;
        if (port.routeOf(frontend) instanceof Route.Drop) {
            setEntries.add(ProxySetEntry.of(frontend.isExternal() ? ProxySet.NP_DROP_OUTSIDE : ProxySet.NP_DROP, key));
        }
        switch (frontend) {
            case Frontend.ClusterIp _ -> setEntries.add(ProxySetEntry.of(ProxySet.CLUSTER_IP, key));
            case Frontend.ExternalIp _ ->
                setEntries.add(ProxySetEntry.of(local ? ProxySet.EXTERNAL_IP_LOCAL : ProxySet.EXTERNAL_IP, key));
            case Frontend.LoadBalancerIp balancer -> {
                // Ranges come first, so that enabling the firewall never blocks a source that it should admit.
                if (balancer.sources() instanceof SourceRanges.Only(List<Cidr> ranges)) {
                    ranges.forEach(range -> setEntries.add(new ProxySetEntry(
                            ProxySet.LOAD_BALANCER_SOURCE_CIDR,
                            new SetEntry.WithNet(
                                    ProxySetEntry.entryOf(key), range.base().toInetAddress(), range.prefixLength()))));
                    setEntries.add(ProxySetEntry.of(ProxySet.LOAD_BALANCER_FW, key));
                }
                setEntries.add(ProxySetEntry.of(ProxySet.LOAD_BALANCER, key));
                if (local) {
                    setEntries.add(ProxySetEntry.of(ProxySet.LOAD_BALANCER_LOCAL, key));
                }
            }
            case Frontend.NodePort _ -> {
                setEntries.add(ProxySetEntry.ofNodePort(key, false));
                if (local) {
                    setEntries.add(ProxySetEntry.ofNodePort(key, true));
                }
            }
        }
    }

    private static ProxySetEntry hairpin(Protocol protocol, IpPort endpoint) {
        SetEntry.IpAndPort entry = ProxySetEntry.entryOf(new Claim(protocol, endpoint));
        return new ProxySetEntry(ProxySet.LOOP_BACK, new SetEntry.WithIp(entry, entry.ip()));
    }
}
