package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Selector;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Declares one family's sets and maps. Their names are part of what a release leaves on a node.
 */
final class Sets {
    /** kube-proxy uses no name that starts so, and therefore leaves ours alone when it takes over. */
    static final String PREFIX = "np-";

    private static final String FRONTENDS = "-frontends";

    private final IpFamily family;
    private final boolean counted;

    // Every Service asks for these, so each is made once.
    private final NftSet clusterIps;
    private final NftSet hairpins;
    private final Map<FrontendKind, NftSet> frontends = new ConcurrentHashMap<>();
    private final Map<Balancer, NftSet> slots = new ConcurrentHashMap<>();
    private final Map<Group, NftSet> groups = new ConcurrentHashMap<>();

    /** @param counted whether each frontend counts its connections */
    Sets(IpFamily family, boolean counted) {
        this.family = family;
        this.counted = counted;
        this.clusterIps = NftSet.of(PREFIX + "cluster-ips", List.of(address()));
        this.hairpins = NftSet.of(PREFIX + "hairpins", List.of(address(), address()));
    }

    IpFamily family() {
        return family;
    }

    NftSet frontends(FrontendKind kind) {
        return frontends.computeIfAbsent(
                kind,
                _ -> new NftSet(
                        PREFIX + kind + FRONTENDS,
                        kind.scope.types(family),
                        List.of(),
                        counted ? NftSet.Kind.COUNTED : NftSet.Kind.PLAIN));
    }

    boolean holdsFrontends(NftSet set) {
        return set.name().endsWith(FRONTENDS);
    }

    /** The frontends without any endpoint. */
    NftSet rejected(Scope scope) {
        return NftSet.of(PREFIX + scope + "-rejected", scope.types(family));
    }

    /** The frontends without an endpoint that their Local policy allows. */
    NftSet dropped(Scope scope) {
        return NftSet.of(PREFIX + scope + "-dropped", scope.types(family));
    }

    /** The frontends that admit only some sources. */
    NftSet guarded() {
        return NftSet.of(PREFIX + "guarded", Scope.ADDRESS.types(family));
    }

    NftSet clusterIps() {
        return clusterIps;
    }

    /** Each endpoint that may call itself, as source and as destination. */
    NftSet hairpins() {
        return hairpins;
    }

    /** From a frontend and a slot to an endpoint or, with affinity, to its token: an address that stands for it. */
    NftSet slots(Balancer balancer) {
        return slots.computeIfAbsent(
                balancer,
                _ -> new NftSet(
                        PREFIX + balancer + "-slots",
                        balancer.scope().types(family, FieldType.INTEGER),
                        balancer.affinity() ? List.of(address()) : endpoint(),
                        NftSet.Kind.PLAIN));
    }

    /** From a frontend and a token to the endpoint. */
    NftSet endpoints(Balancer balancer) {
        return new NftSet(
                PREFIX + balancer + "-endpoints",
                balancer.scope().types(family, address()),
                endpoint(),
                NftSet.Kind.PLAIN);
    }

    /** From a client of a frontend to the token of its endpoint. Packets fill it. */
    NftSet clients(Scope scope) {
        return new NftSet(PREFIX + scope + "-clients", client(scope).types(), List.of(address()), NftSet.Kind.DYNAMIC);
    }

    /** The key of {@link #clients}. nft 1.0.6 cannot load one of over 16 bytes, so IPv6 has a hash of 64 bits instead. */
    Selector client(Scope scope) {
        Selector whole = Selector.source(family).then(scope.originalKey(family));
        return family == IpFamily.IPV4 ? whole : whole.hashed(-1, 1).then(whole.hashed(-1, 2));
    }

    NftSet of(Group group) {
        return groups.computeIfAbsent(group, this::declare);
    }

    private NftSet declare(Group group) {
        return switch (group) {
            case Group.Pool(Balancer balancer, Scheduler scheduler, int modulus) ->
                NftSet.of(
                        PREFIX + balancer + "-" + scheduler + "-" + modulus,
                        balancer.scope().types(family));
            case Group.Timeout(Balancer balancer, int seconds) ->
                NftSet.of(
                        PREFIX + balancer + "-" + seconds + "s",
                        balancer.scope().types(family));
            case Group.Prefix(int length) ->
                NftSet.of(PREFIX + "sources-" + length, Scope.ADDRESS.types(family, address()));
        };
    }

    private FieldType address() {
        return FieldType.addressOf(family);
    }

    private List<FieldType> endpoint() {
        return List.of(address(), FieldType.INET_SERVICE);
    }
}
