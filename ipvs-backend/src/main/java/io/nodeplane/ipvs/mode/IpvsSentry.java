package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.ServiceLink;
import io.nodeplane.netlink.NetlinkException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds out whether another program has changed our servers, sets or addresses. */
final class IpvsSentry {
    private final IpvsKernel kernel;
    private final Servers servers;

    /** An audit's own sockets. */
    private final IpvsKernel reader;

    IpvsSentry(IpvsKernel kernel, Servers servers) {
        this.kernel = kernel;
        this.servers = servers;
        this.reader = kernel.twin();
    }

    /** Asks after the oldest server and address: newer ones may have been written since the flush. */
    Optional<String> glance(Adopted state) throws NetlinkException {
        if (!kernel.link().exists()) {
            return Optional.of(ServiceLink.NAME + " was gone");
        }
        return firstOf(List.of(
                () -> checkAddresses(state.bound().stream().limit(1).toList(), state),
                () -> checkPresence(servers.keys().stream().limit(1).toList()),
                () -> state.sets().findWrongSize(false)));
    }

    /** A dump can skip entries while we write, so it only names suspects, and the sync thread asks after each. */
    Audit audit(Adopted state) {
        Map<Claim, Servers.Applied> expectedServers = servers.copy();
        Set<Membership> expectedEntries = new HashSet<>(state.sets().memberships());
        Set<IpAddress> addresses = new HashSet<>(state.bound());
        IpFamily family = state.policy().family();
        return () -> {
            List<Claim> suspectServers = new ArrayList<>();
            synchronized (reader) {
                for (var server : expectedServers.entrySet()) {
                    if (!server.getValue().isIn(reader.table(), server.getKey())) {
                        suspectServers.add(server.getKey());
                    }
                }
                expectedEntries.removeAll(new SetContents(reader.sets(), family).memberships());
                addresses.removeAll(reader.link().addresses(family).bound());
            }
            // An entry that was added shows in its set's size, unless another is missing.
            return () -> firstOf(List.of(
                    () -> servers.findChanged(suspectServers),
                    () -> state.sets().findMissing(expectedEntries),
                    () -> state.sets().findWrongSize(true),
                    () -> checkAddresses(addresses, state)));
        };
    }

    private Optional<String> checkAddresses(Collection<IpAddress> suspects, Adopted state) throws NetlinkException {
        for (IpAddress address : suspects) {
            if (state.bound().contains(address) && !kernel.link().isLocal(address)) {
                return Optional.of(address + " was gone from " + ServiceLink.NAME);
            }
        }
        return Optional.empty();
    }

    private Optional<String> checkPresence(List<Claim> suspects) throws NetlinkException {
        for (Claim server : suspects) {
            if (kernel.table().server(server).isEmpty()) {
                return Optional.of("the virtual server " + server + " was gone");
            }
        }
        return Optional.empty();
    }

    @FunctionalInterface
    private interface Check {
        Optional<String> run() throws NetlinkException;
    }

    private static Optional<String> firstOf(List<Check> checks) throws NetlinkException {
        for (Check check : checks) {
            Optional<String> drift = check.run();
            if (drift.isPresent()) {
                return drift;
            }
        }
        return Optional.empty();
    }
}
