package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.ipvs.kernel.IpvsEdit;
import io.nodeplane.ipvs.kernel.IpvsTable;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.NetlinkException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** Finds out what the kernel accepts by writing a virtual server that no packet reaches. IPVS has no dry run. */
final class ServerProbe {
    /** Addresses reserved for documentation. */
    private static final IpPort V4 = new IpPort(IpAddress.parse("198.51.100.0"), 20000);

    private static final IpPort V6 = new IpPort(IpAddress.parse("2001:db8::"), 20000);

    private static final int END_OF_PORTS = 30000;

    private ServerProbe() {}

    /** Such a server stays behind if its deletion fails. */
    static boolean isProbe(Claim server) {
        IpPort at = server.at();
        return at.equals(V6)
                || (at.address().equals(V4.address()) && at.port() >= V4.port() && at.port() < END_OF_PORTS);
    }

    /**
     * Fails with ENOENT if the kernel lacks the scheduler. The port is random, as doctor probes beside a running proxy.
     */
    static void ofScheduler(IpvsTable table, String scheduler) throws NetlinkException {
        IpPort at = new IpPort(V4.address(), ThreadLocalRandom.current().nextInt(V4.port() + 1, END_OF_PORTS));
        run(table, new Claim(Protocol.TCP, at), scheduler, List.of());
    }

    /** Says why the kernel refuses one of the port's endpoints, as it does a broadcast or multicast address. */
    static Optional<String> ofEndpoints(IpvsTable table, IpFamily family, PortPlan port, String scheduler)
            throws NetlinkException {
        Claim server = new Claim(port.protocol(), family == IpFamily.IPV4 ? V4 : V6);
        List<IpPort> endpoints = port.frontends().stream()
                .flatMap(frontend -> ServiceState.destinations(port, frontend).stream())
                .map(Destination::at)
                .distinct()
                .toList();
        try {
            run(table, server, scheduler, endpoints);
            return Optional.empty();
        } catch (NetlinkException e) {
            if (e.errno() != Errno.EINVAL) {
                throw e;
            }
            run(table, server, scheduler, List.of()); // If this fails too, the endpoints are not the cause.
            return Optional.of(String.valueOf(e.getMessage()).replace(" in the virtual server " + server, ""));
        }
    }

    private static void run(IpvsTable table, Claim server, String scheduler, List<IpPort> endpoints)
            throws NetlinkException {
        List<IpvsEdit> edits = new ArrayList<>(
                List.of(new IpvsEdit.Delete(server), new IpvsEdit.Add(server, Scheduling.of(scheduler, 0))));
        endpoints.forEach(endpoint -> edits.add(new IpvsEdit.AddReal(server, endpoint, 1)));
        edits.add(new IpvsEdit.Delete(server));
        table.apply(edits);
    }
}
