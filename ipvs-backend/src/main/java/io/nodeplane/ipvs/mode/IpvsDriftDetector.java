package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.sync.Audit;
import io.nodeplane.core.sync.DriftDetector;
import io.nodeplane.ipvs.kernel.DummyInterface;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Finds out whether another program has changed our servers, sets, addresses or rules. */
final class IpvsDriftDetector implements DriftDetector {
    private final IpvsKernel kernel;
    private final VirtualServers servers;
    private final DriftDetector rules;
    private final Supplier<AppliedState> adopted;

    /** Separate netlink sockets for audits. */
    private final IpvsKernel reader;

    IpvsDriftDetector(IpvsKernel kernel, VirtualServers servers, DriftDetector rules, Supplier<AppliedState> adopted) {
        this.rules = rules;
        this.adopted = adopted;
        this.kernel = kernel;
        this.servers = servers;
        this.reader = kernel.twin();
    }

    @Override
    public Optional<Audit> quickCheck() throws IOException {
        Optional<String> drift = findFlush(adopted.get());
        return drift.isPresent()
                ? drift.map(Audit::thatFound)
                : rules.quickCheck().map(this::whileCurrent);
    }

    @Override
    public Audit audit() {
        return whileCurrent(auditOf(adopted.get()).then(rules.audit()));
    }

    /** Discards the audit's result if an update re-reads the kernel meanwhile, which the engine would not know of. */
    @SuppressWarnings("ReferenceEquality") // Each reading of the kernel makes a new object.
    private Audit whileCurrent(Audit audit) {
        AppliedState began = adopted.get();
        return () -> {
            Audit.Reading reading = audit.read();
            return () -> adopted.get() == began ? reading.drift() : Optional.empty();
        };
    }

    /** Checks the oldest server and address, as newer ones may have been written after the flush. */
    private Optional<String> findFlush(AppliedState state) throws NetlinkException {
        if (!kernel.link().exists()) {
            return Optional.of(DummyInterface.NAME + " was gone");
        }
        return firstOf(List.of(
                () -> checkAddresses(state.bound().stream().limit(1).toList(), state),
                () -> checkPresence(servers.keys().stream().limit(1).toList()),
                () -> state.sets().findWrongSize(false)));
    }

    /** A dump can skip entries while we write, so it only finds suspects, and the sync thread then checks each. */
    private Audit auditOf(AppliedState state) {
        Map<Claim, VirtualServers.Applied> expectedServers = servers.copy();
        Set<ProxySetEntry> expectedEntries = new HashSet<>(state.sets().setEntries());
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
                expectedEntries.removeAll(new SetContents(reader.sets(), family).setEntries());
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

    private Optional<String> checkAddresses(Collection<IpAddress> suspects, AppliedState state)
            throws NetlinkException {
        for (IpAddress address : suspects) {
            if (state.bound().contains(address) && !kernel.link().isLocal(address)) {
                return Optional.of(address + " was gone from " + DummyInterface.NAME);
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
