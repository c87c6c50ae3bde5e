package io.nodeplane.ipvs.mode;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.ipvs.kernel.IpvsTable;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.NetlinkException;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Gives each Service the scheduler that it asks for, if the kernel has it. */
final class Schedulers {
    private final IpvsTable table;
    private final String fallback;
    private final ProxyEvents events;
    private final Map<String, Boolean> available = new ConcurrentHashMap<>();

    Schedulers(IpvsTable table, String fallback, ProxyEvents events) {
        this.table = table;
        this.fallback = fallback;
        this.events = events;
    }

    /** Forgets earlier probes, since a module may have been loaded. Schedulers that are in use need no probe. */
    void reset(Collection<VirtualServer> present) {
        available.clear();
        available.put(fallback, true);
        present.forEach(server -> available.put(server.scheduling().scheduler(), true));
    }

    String of(ServicePlan plan) throws NetlinkException {
        if (plan.scheduler().isEmpty()) {
            return fallback;
        }
        String wish = plan.scheduler().get();
        if (Scheduling.isName(wish) && isAvailable(wish)) {
            return wish;
        }
        events.serviceWarning(
                plan.name(),
                plan.uid(),
                "InvalidAnnotation",
                "SyncProxyRules",
                "this node's kernel has no IPVS scheduler \"" + wish + "\"; using " + fallback);
        return fallback;
    }

    /** The scheduler that {@link #of} would return, going by the probes so far. Any thread may call this. */
    String expectedOf(ServicePlan plan) {
        return plan.scheduler()
                .filter(wish -> Scheduling.isName(wish) && available.getOrDefault(wish, true))
                .orElse(fallback);
    }

    private boolean isAvailable(String name) throws NetlinkException {
        if (!available.containsKey(name)) {
            try {
                ServerProbe.ofScheduler(table, name);
                available.put(name, true);
            } catch (NetlinkException e) {
                if (e.errno() != Errno.ENOENT) {
                    throw e;
                }
                available.put(name, false);
            }
        }
        return available.getOrDefault(name, false);
    }
}
