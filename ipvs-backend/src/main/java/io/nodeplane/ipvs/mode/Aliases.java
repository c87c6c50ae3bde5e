package io.nodeplane.ipvs.mode;

import static java.util.stream.Collectors.groupingBy;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The addresses that stand in for external and load balancer IPs.
 *
 * <p>IPVS sees only packets to a local address, but an external IP may be another host's, and making it local would
 * cut this node off from that host. So the nat table readdresses just the Service's port to an alias, which is bound
 * and has the virtual server. Conntrack keeps the whole translation, from the external IP to the endpoint, so the
 * client's later packets go straight there, and the connection does not depend on the alias.
 *
 * <p>An alias is the address with its first four bits replaced by those of a reserved range, which one NETMAP rule does
 * for any number of addresses. The rare address whose usual alias is taken gets another one, and a rule of its own.
 * On a kernel without NETMAP, every address gets a rule of its own.
 */
final class Aliases {
    private static final Cidr IPV4_RANGE = Cidr.parse("240.0.0.0/4");
    private static final Cidr IPV6_RANGE = Cidr.parse("4000::/4");
    private static final IpAddress BROADCAST = IpAddress.parse("255.255.255.255");

    private final boolean hasNetmap;
    private final Cidr range;
    private final Optional<Cidr> podRange;

    /** Maps each taken address of the alias range to the address that it stands for. One in real use maps to itself. */
    private final Map<IpAddress, IpAddress> holders = new HashMap<>();

    private final SortedMap<IpAddress, IpAddress> exceptions = new TreeMap<>();

    /** The addresses that cannot have their usual alias, or that keep another address from having it. */
    private final Set<IpAddress> contested = new HashSet<>();

    /**
     * The result does not depend on the order of the addresses, so a restart finds the same aliases.
     *
     * @param inUse addresses that must not become an alias, as some clusters do use the reserved range
     */
    Aliases(NodePolicy policy, Collection<IpAddress> aliased, Collection<IpAddress> inUse, boolean hasNetmap) {
        this.hasNetmap = hasNetmap;
        range = rangeOf(policy.family());
        podRange = policy.localTraffic() instanceof LocalTraffic.FromRange(Cidr pods) && !pods.isEverything()
                ? Optional.of(pods)
                : Optional.empty();
        reserve(BROADCAST);
        inUse.forEach(this::reserve);
        aliased.stream().distinct().collect(groupingBy(this::usualAliasOf)).forEach((alias, claimants) -> {
            // If one claimant got the alias, the other's clients could reach its endpoints until the rules change.
            if (claimants.size() > 1 || !takeUsualAlias(claimants.getFirst())) {
                reserve(alias);
                contested.add(alias);
                contested.addAll(claimants);
                claimants.forEach(address -> exceptions.put(address, address));
            }
        });
        // Spares are assigned last, so that none takes another address's usual alias.
        exceptions.replaceAll((address, _) -> takeSpareAliasFor(address));
        if (!hasNetmap) {
            aliased.forEach(address -> exceptions.putIfAbsent(address, usualAliasOf(address)));
            contested.addAll(aliased);
        }
    }

    boolean hasNetmap() {
        return hasNetmap;
    }

    static Cidr rangeOf(IpFamily family) {
        return family == IpFamily.IPV4 ? IPV4_RANGE : IPV6_RANGE;
    }

    /** The address's alias. Any thread may call this. */
    IpAddress of(IpAddress address) {
        return exceptions.getOrDefault(address, usualAliasOf(address));
    }

    Claim of(Claim frontend) {
        return new Claim(
                frontend.protocol(),
                new IpPort(of(frontend.at().address()), frontend.at().port()));
    }

    /** The addresses that need a rule of their own, each with its alias. */
    SortedMap<IpAddress, IpAddress> exceptions() {
        return Collections.unmodifiableSortedMap(exceptions);
    }

    /** Gives the address its alias. If that needs a new rule it returns false, and all aliases must be chosen anew. */
    boolean admit(IpAddress address) {
        return exceptions.containsKey(address) || (hasNetmap && takeUsualAlias(address));
    }

    /** Notes that the address is in use. If it is an alias it returns false, and all aliases must be chosen anew. */
    boolean reserve(IpAddress address) {
        return !range.contains(address)
                || holders.computeIfAbsent(address, _ -> address).equals(address);
    }

    /** Whether removing this address may let another one have its usual alias. */
    boolean isContested(IpAddress address) {
        return contested.contains(address);
    }

    private boolean takeUsualAlias(IpAddress address) {
        IpAddress alias = usualAliasOf(address);
        return !range.contains(address)
                && podRange.filter(pods -> pods.contains(alias)).isEmpty()
                && holders.computeIfAbsent(alias, _ -> address).equals(address);
    }

    private IpAddress usualAliasOf(IpAddress address) {
        byte[] bytes = address.bytes();
        bytes[0] = (byte) (range.base().bytes()[0] | (bytes[0] & 0x0f));
        return IpAddress.of(bytes);
    }

    /**
     * Takes a spare alias from the last sixteenth of the range, which a cluster that uses the range is least likely to
     * use.
     */
    private IpAddress takeSpareAliasFor(IpAddress address) {
        byte[] bytes = usualAliasOf(address).bytes();
        bytes[0] |= 0x0f;
        // Addresses with the same usual alias differ in their first byte, so each keeps its spare as others change.
        bytes[1] ^= address.bytes()[0];
        IpAddress spare = IpAddress.of(bytes);
        while (holders.putIfAbsent(spare, address) != null) {
            long next = (spare.low() & ~0xff_ffffL) | ((spare.low() + 1) & 0xff_ffffL);
            spare = new IpAddress(spare.family(), spare.high(), next);
        }
        return spare;
    }
}
