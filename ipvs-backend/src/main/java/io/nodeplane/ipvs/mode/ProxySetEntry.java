package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.ipset.SetEntry;
import java.net.InetAddress;
import java.util.Optional;
import java.util.stream.Stream;

/** An entry that one of the proxy's sets, or its overflow, should hold. */
record ProxySetEntry(ProxySet set, SetEntry entry) {
    static ProxySetEntry of(ProxySet set, Claim frontend) {
        return new ProxySetEntry(set, entryOf(frontend));
    }

    static ProxySetEntry ofAddress(IpAddress address) {
        return new ProxySetEntry(ProxySet.IPVS_IPS, new SetEntry.Ip(address.toInetAddress()));
    }

    static ProxySetEntry ofAlias(IpAddress alias) {
        return new ProxySetEntry(ProxySet.NP_ALIASES, new SetEntry.Ip(alias.toInetAddress()));
    }

    /** The two entries, of which either causes the address to be bound to the dummy link. */
    static Stream<ProxySetEntry> thatBind(IpAddress address) {
        return Stream.of(ofAddress(address), ofAlias(address));
    }

    /** A bitmap of ports cannot match SCTP, so those node ports are listed with each address. */
    static ProxySetEntry ofNodePort(Claim frontend, boolean localPolicy) {
        SetEntry port = new SetEntry.Port(frontend.at().port());
        return switch (frontend.protocol()) {
            case TCP -> new ProxySetEntry(localPolicy ? ProxySet.NODE_PORT_LOCAL_TCP : ProxySet.NODE_PORT_TCP, port);
            case UDP -> new ProxySetEntry(localPolicy ? ProxySet.NODE_PORT_LOCAL_UDP : ProxySet.NODE_PORT_UDP, port);
            case SCTP -> of(localPolicy ? ProxySet.NODE_PORT_LOCAL_SCTP_HASH : ProxySet.NODE_PORT_SCTP_HASH, frontend);
        };
    }

    static SetEntry.IpAndPort entryOf(Claim frontend) {
        return new SetEntry.IpAndPort(
                frontend.at().address().toInetAddress(),
                frontend.protocol().number(),
                frontend.at().port());
    }

    /** The Service or endpoint address that the entry is about. A bare port has none. */
    Optional<IpAddress> address() {
        return addressIn(entry).map(IpAddress::of);
    }

    private static Optional<InetAddress> addressIn(SetEntry entry) {
        return switch (entry) {
            case SetEntry.Port _ -> Optional.empty();
            case SetEntry.Ip only -> Optional.of(only.ip());
            case SetEntry.IpAndPort pair -> Optional.of(pair.ip());
            case SetEntry.WithIp triple -> addressIn(triple.first());
            case SetEntry.WithNet triple -> addressIn(triple.first());
        };
    }

    /** The frontend that the entry names, if it is an address with a port. */
    Optional<Claim> frontend() {
        return entry instanceof SetEntry.IpAndPort(InetAddress ip, int protocol, int port)
                ? Protocol.numbered(protocol).map(known -> new Claim(known, new IpPort(IpAddress.of(ip), port)))
                : Optional.empty();
    }

    /** Whether this is the entry that sends a frontend's packets to its alias. */
    boolean readdresses() {
        return set == ProxySet.NP_ALIASED;
    }

    /** The entry's address, if the entry marks it as bound to the dummy link. */
    Optional<IpAddress> boundAddress() {
        return address().filter(_ -> set == ProxySet.IPVS_IPS || set == ProxySet.NP_ALIASES);
    }
}
