package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.ipvs.kernel.DummyInterface;
import io.nodeplane.netlink.NetlinkException;
import java.util.List;
import java.util.stream.Stream;

/**
 * Brings the servers, set entries and addresses that a sync has touched to their desired state.
 *
 * <p>Things appear in the order sets, servers, addresses, and go in the reverse. So no packet reaches a server before
 * the sets that police it are right, and after a crash every server is still known as ours by a set or an address. The
 * entries that send packets to an alias come last of all and go first, as conntrack would remember a dead end.
 */
record OrderedWrite(
        DummyInterface link,
        VirtualServers servers,
        AliasMigration migration,
        DesiredState desired,
        AppliedState state,
        DesiredState.Touched touched) {
    /** Every step after {@link #prepare}. A caller that has more to do in between takes them one by one, in this order. */
    void run() throws NetlinkException {
        grow();
        bind(unbound());
        readdress();
        shrink();
    }

    /** Only for sets that have just been read from the kernel. */
    void prepare(SetContents found) throws NetlinkException {
        found.createMissingSets();
        // The alias of a frontend that has gone may now be another's.
        found.remove(
                touched.setEntries().stream().filter(this::readdressesInVain).toList());
    }

    void grow() throws NetlinkException {
        state.sets()
                .add(touched.setEntries().stream()
                        .filter(setEntry -> !setEntry.readdresses() && desired.wants(setEntry))
                        .toList());
        servers.put(touched.servers().stream()
                .flatMap(key -> desired.server(key).stream())
                .toList());
    }

    void bind(List<IpAddress> addresses) throws NetlinkException {
        link.bind(addresses);
        state.bound().addAll(addresses);
    }

    void readdress() throws NetlinkException {
        state.sets().add(readdressings().toList());
    }

    void shrink() throws NetlinkException {
        List<ProxySetEntry> unwanted = touched.setEntries().stream()
                .filter(setEntry -> !desired.wants(setEntry))
                .toList();
        List<Claim> unwantedServers = touched.servers().stream()
                .filter(key -> desired.server(key).isEmpty())
                .toList();
        state.sets().remove(unwanted.stream().filter(ProxySetEntry::readdresses).toList());
        migration.release(unwantedServers);
        link.unbind(addressesIn(unwanted.stream())
                .filter(address -> !desired.wantsBound(address))
                .filter(state.bound()::remove)
                .toList());
        servers.delete(unwantedServers);
        state.sets().remove(unwanted);
    }

    /** The addresses that have yet to be bound. */
    List<IpAddress> unbound() {
        return addressesIn(touched.setEntries().stream().filter(desired::wants))
                .filter(address -> !state.bound().contains(address) && !migration.keepsLocal(address))
                .toList();
    }

    /** The desired entries that send packets to an alias. */
    Stream<ProxySetEntry> readdressings() {
        return touched.setEntries().stream().filter(ProxySetEntry::readdresses).filter(desired::wants);
    }

    private boolean readdressesInVain(ProxySetEntry setEntry) {
        return setEntry.readdresses()
                && !desired.wants(setEntry)
                && setEntry.frontend().flatMap(desired::server).isEmpty();
    }

    private static Stream<IpAddress> addressesIn(Stream<ProxySetEntry> setEntries) {
        return setEntries.flatMap(setEntry -> setEntry.boundAddress().stream());
    }
}
