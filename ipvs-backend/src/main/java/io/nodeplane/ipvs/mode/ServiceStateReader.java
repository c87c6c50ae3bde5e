package io.nodeplane.ipvs.mode;

import static java.util.Comparator.comparing;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Comparison;
import io.nodeplane.ipset.IpSet;
import io.nodeplane.ipset.IpSets;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.RealServer;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.NetlinkException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads each part of one {@link ServiceState} back from the kernel. */
final class ServiceStateReader {
    /** An entry in one of these stops packets, so it matters even if no plan asks for it. */
    private static final List<ProxySet> BARRIERS =
            List.of(ProxySet.NP_DROP, ProxySet.NP_DROP_OUTSIDE, ProxySet.LOAD_BALANCER_FW);

    private final IpvsKernel kernel;
    private final List<String> rules = new ArrayList<>();
    private final List<String> missing = new ArrayList<>();
    private final List<String> unexpected = new ArrayList<>();

    private ServiceStateReader(IpvsKernel kernel) {
        this.kernel = kernel;
    }

    static Comparison compare(IpvsKernel kernel, IpFamily family, ServiceState service) throws NetlinkException {
        ServiceStateReader reader = new ServiceStateReader(kernel);
        Set<ProxySetEntry> entries = new LinkedHashSet<>(service.setEntries());
        Set<ProxySetEntry> wanted = Set.copyOf(entries);
        for (ServiceState.Server server : service.servers()) {
            reader.readServer(server);
            BARRIERS.forEach(set -> entries.add(ProxySetEntry.of(set, server.frontend())));
        }
        for (ProxySetEntry entry : entries) {
            reader.readEntry(entry, entry.set().in(family), wanted.contains(entry));
        }
        reader.readAddresses(
                entries.stream().flatMap(entry -> entry.boundAddress().stream()).toList(), family);
        service.servers().stream()
                .filter(server -> !server.isNodePort())
                .map(server -> server.key().at().address())
                .distinct()
                .filter(address -> ProxySetEntry.thatBind(address).noneMatch(wanted::contains))
                .forEach(address ->
                        reader.rules.add("# " + address + " is never bound, as it is this node's own or multicast"));
        return new Comparison(reader.rules, reader.missing, reader.unexpected);
    }

    private void readServer(ServiceState.Server server) throws NetlinkException {
        Set<String> wanted = new LinkedHashSet<>(IpvsCommands.serverWithItsRealOnes(server));
        Optional<VirtualServer> found = kernel.table().server(server.key());
        if (found.isPresent()) {
            String line = IpvsCommands.server(server.key(), found.get().scheduling());
            String remark = server.key().equals(server.frontend())
                    ? ""
                    : " # the alias of " + server.frontend().at();
            note(line + remark, wanted.remove(line));
            for (RealServer real : kernel.table().realServers(server.key()).stream()
                    .sorted(comparing(RealServer::at))
                    .toList()) {
                String its = IpvsCommands.realServer(server.key(), real.at(), real.translated(), real.weight());
                boolean draining = real.weight() == 0;
                note(
                        its + " # " + (draining ? "draining, " : "") + real.active() + " active, " + real.inactive()
                                + " inactive",
                        wanted.remove(its) || draining);
            }
        }
        missing.addAll(wanted);
    }

    private void readAddresses(List<IpAddress> wanted, IpFamily family) throws NetlinkException {
        Set<IpAddress> bound = kernel.link().addresses(family).bound();
        List<IpAddress> parked =
                bound.containsAll(wanted) ? List.of() : kernel.parked().list();
        for (IpAddress address : wanted) {
            if (bound.contains(address)) {
                rules.add(IpvsCommands.address(address));
            } else if (parked.contains(address)) {
                rules.add(IpvsCommands.parkedAddress(address)
                        + " # until the connections from before its alias have ended");
            } else {
                missing.add(IpvsCommands.address(address));
            }
        }
    }

    private void readEntry(ProxySetEntry entry, List<IpSet> places, boolean wanted) throws NetlinkException {
        for (IpSet set : places) {
            if (kernel.sets().contains(new IpSets.Member(set, entry.entry()))) {
                note(IpvsCommands.member(set, entry.entry()), wanted);
                return;
            }
        }
        if (wanted) {
            missing.add(IpvsCommands.member(places.getFirst(), entry.entry()));
        }
    }

    private void note(String line, boolean expected) {
        rules.add(line);
        if (!expected) {
            unexpected.add(line);
        }
    }
}
