package io.nodeplane.ipvs.mode;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.ipvs.kernel.DummyInterface;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.VirtualServer;
import io.nodeplane.netlink.NetlinkException;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What the kernel holds of one family's IPVS state, and which of it is a proxy's. */
record KernelState(
        SetContents sets,
        DummyInterface.Addresses addresses,
        Set<IpAddress> parked,
        List<VirtualServer> servers,
        IpvsSettings settings) {
    private static final List<ProxySet> FRONTEND_SETS = List.of(
            ProxySet.CLUSTER_IP,
            ProxySet.EXTERNAL_IP,
            ProxySet.EXTERNAL_IP_LOCAL,
            ProxySet.LOAD_BALANCER,
            ProxySet.NP_ALIASED);

    /** Makes the kernel load no IPVS module, and reads little on a node that never ran IPVS mode. */
    static KernelState read(IpvsKernel kernel, IpFamily family, IpvsSettings settings) throws NetlinkException {
        boolean hasLink = kernel.link().exists();
        return new KernelState(
                new SetContents(kernel.sets(), family),
                kernel.link().addresses(family),
                hasLink
                        ? kernel.parked().list().stream()
                                .filter(address -> address.family() == family)
                                .collect(toSet())
                        : Set.of(),
                kernel.isIpvsLoaded()
                        ? kernel.table().servers().stream()
                                // A scheduler's probe is IPv4 even on a node that proxies only IPv6.
                                .filter(server -> server.key().at().address().family() == family
                                        || ServerProbe.isProbe(server.key()))
                                .toList()
                        : List.of(),
                settings);
    }

    /** Our probes, and those that the dummy link or a proxy's sets show to be a proxy's. Any other is another program's. */
    List<Claim> proxyServers() {
        return servers.stream()
                .map(VirtualServer::key)
                .filter(key -> !settings.excludes(key.at().address())
                        && (isOnServiceAddress(key) || isNodePort(key) || ServerProbe.isProbe(key)))
                .toList();
    }

    List<IpAddress> proxyAddresses() {
        return addresses.bound().stream()
                .filter(address -> !settings.excludes(address))
                .toList();
    }

    /** As {@link Backend#reconcile} reports them: a node port under the wildcard address. */
    Set<IpPort> udpFrontends() {
        Stream<Claim> aliased = sets.setEntries().stream()
                .filter(ProxySetEntry::readdresses)
                .flatMap(setEntry -> setEntry.frontend().stream());
        return Stream.concat(proxyServers().stream().filter(key -> !isAlias(key) && !ServerProbe.isProbe(key)), aliased)
                .filter(key -> key.protocol() == Protocol.UDP)
                .map(key -> isOnServiceAddress(key)
                        ? key.at()
                        : new IpPort(
                                IpAddress.wildcard(key.at().address().family()),
                                key.at().port()))
                .collect(toSet());
    }

    /** Whether a proxy has made the address local, even if someone has undone that since. */
    boolean wasBound(IpAddress address) {
        return addresses.bound().contains(address)
                || parked.contains(address)
                || ProxySetEntry.thatBind(address).anyMatch(sets.setEntries()::contains);
    }

    /** The entries that lead to aliases which kube-proxy or the first release has removed. Neither knows their set. */
    List<ProxySetEntry> staleReaddressings() {
        boolean hasAliases = servers.stream().map(VirtualServer::key).anyMatch(this::isAlias)
                || addresses.bound().stream().map(ProxySetEntry::ofAlias).anyMatch(sets.setEntries()::contains);
        return hasAliases
                ? List.of()
                : sets.setEntries().stream().filter(ProxySetEntry::readdresses).toList();
    }

    /** An excluded address that is bound stays so, as another program may have a virtual server on it. */
    Predicate<IpAddress> bindable() {
        Set<IpAddress> kept =
                addresses.bound().stream().filter(settings::excludes).collect(toSet());
        Predicate<IpAddress> allowed = settings::mayBind;
        return allowed.or(kept::contains);
    }

    /** Some clusters have real frontends in the range of the aliases, but those stand in a set. */
    boolean isAlias(Claim key) {
        IpAddress address = key.at().address();
        return Aliases.rangeOf(address.family()).contains(address) && wasBound(address) && !isListedFrontend(key);
    }

    private boolean isOnServiceAddress(Claim key) {
        IpAddress address = key.at().address();
        return addresses.bound().contains(address) || parked.contains(address) || isListedFrontend(key) || isAlias(key);
    }

    private boolean isListedFrontend(Claim key) {
        return FRONTEND_SETS.stream().anyMatch(set -> sets.setEntries().contains(ProxySetEntry.of(set, key)));
    }

    private boolean isNodePort(Claim key) {
        return addresses.own().contains(key.at().address())
                && sets.setEntries().contains(ProxySetEntry.ofNodePort(key, false));
    }
}
