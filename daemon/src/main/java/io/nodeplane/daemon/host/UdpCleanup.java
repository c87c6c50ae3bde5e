package io.nodeplane.daemon.host;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.conntrack.UdpCleaner;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Frontend;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.plan.Route;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.SyncObserver;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Tells the UDP cleaner which frontends a sync has changed. */
public final class UdpCleanup implements SyncObserver {
    /** The routes are compared too: while a port had no route, its clients created untranslated conntrack entries. */
    private record Served(List<IpPort> serving, Route cluster, Route local, TrafficPolicy policy, Frontend frontend) {
        Set<InetSocketAddress> backends() {
            return serving.stream().map(IpPort::toSocketAddress).collect(toSet());
        }
    }

    private final UdpCleaner cleaner;

    public UdpCleanup(UdpCleaner cleaner) {
        this.cleaner = cleaner;
    }

    @Override
    public void applying(List<PlanChange> changes) {
        udpFrontends(changes, PlanChange::after)
                .forEach((at, now) -> cleaner.spare(at.toSocketAddress(), now.backends()));
    }

    @Override
    public void applied(Applied sync) {
        Map<IpPort, Served> before = udpFrontends(sync.changes(), PlanChange::before);
        Map<IpPort, Served> after = udpFrontends(sync.changes(), PlanChange::after);
        Stream.concat(before.keySet().stream(), sync.formerUdpFrontends().stream())
                .filter(at -> !after.containsKey(at))
                .forEach(at -> cleaner.retire(at.toSocketAddress()));
        after.forEach((at, now) -> {
            if (sync.full() || !now.equals(before.get(at))) {
                cleaner.keepOnly(at.toSocketAddress(), now.backends());
            }
        });
    }

    private static Map<IpPort, Served> udpFrontends(List<PlanChange> changes, Function<PlanChange, ServicePlan> side) {
        Map<IpPort, Served> frontends = new HashMap<>();
        for (PlanChange change : changes) {
            for (PortPlan port : side.apply(change).ports()) {
                if (port.protocol() == Protocol.UDP) {
                    port.frontends()
                            .forEach(frontend -> frontends.put(
                                    frontend.at(),
                                    new Served(
                                            port.udpServing(),
                                            port.cluster(),
                                            port.local(),
                                            port.policyOf(frontend),
                                            frontend)));
                }
            }
        }
        return frontends;
    }
}
