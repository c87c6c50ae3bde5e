package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.ipset.IpSet;
import io.nodeplane.ipset.SetEntry;
import io.nodeplane.ipset.SetType;
import io.nodeplane.ipvs.kernel.DummyInterface;
import io.nodeplane.ipvs.kernel.LocalRoutes;
import io.nodeplane.ipvs.kernel.Scheduling;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;

/** IPVS mode's state as the commands that would make it. They are for people: the proxy itself speaks netlink. */
final class IpvsCommands {
    private IpvsCommands() {}

    static String server(Claim server, Scheduling scheduling) {
        return "ipvsadm -A " + name(server) + " -s " + scheduling.scheduler()
                + (scheduling.schedulerFlags() == 0 ? "" : " -b " + String.join(",", scheduling.flagNames()))
                + (scheduling.persistenceSeconds() == 0 ? "" : " -p " + scheduling.persistenceSeconds());
    }

    static String realServer(Claim server, IpPort real, boolean translated, int weight) {
        return "ipvsadm -a " + name(server) + " -r " + real + (translated ? " -m" : "") + " -w " + weight;
    }

    static List<String> serverWithItsRealOnes(ServiceState.Server server) {
        return Stream.concat(
                        Stream.of(server(server.key(), server.scheduling())),
                        server.destinations().stream().map(to -> realServer(server.key(), to.at(), true, to.weight())))
                .toList();
    }

    static String set(IpSet set) {
        return "ipset create " + set.name() + " " + set.type().kernelName()
                + (set.type() == SetType.BITMAP_PORT
                        ? " range 0-65535"
                        : (set.v6() ? " family inet6" : "") + " maxelem " + set.capacity());
    }

    static String member(IpSet set, SetEntry entry) {
        return "ipset add " + set.name() + " " + text(entry);
    }

    static String address(IpAddress address) {
        return "ip address add " + Cidr.of(address) + " dev " + DummyInterface.NAME
                + (address.family() == IpFamily.IPV6 ? " nodad" : "");
    }

    static String parkedAddress(IpAddress address) {
        return "ip route add local " + address + " dev lo proto " + LocalRoutes.OUR_PROTOCOL;
    }

    private static String name(Claim server) {
        return switch (server.protocol()) {
                    case TCP -> "-t ";
                    case UDP -> "-u ";
                    case SCTP -> "--sctp-service ";
                }
                + server.at();
    }

    private static String text(SetEntry entry) {
        return switch (entry) {
            case SetEntry.Port(int port) -> Integer.toString(port);
            case SetEntry.Ip(InetAddress ip) -> IpAddress.of(ip).toString();
            case SetEntry.IpAndPort(InetAddress ip, int protocol, int port) ->
                IpAddress.of(ip) + ","
                        + Protocol.numbered(protocol).orElseThrow().lowerCase() + ":" + port;
            case SetEntry.WithIp(SetEntry first, InetAddress ip) -> text(first) + "," + IpAddress.of(ip);
            case SetEntry.WithNet(SetEntry first, InetAddress base, int length) ->
                text(first) + "," + IpAddress.of(base) + "/" + length;
        };
    }
}
