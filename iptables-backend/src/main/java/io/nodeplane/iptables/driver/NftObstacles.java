package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.driver.TableReader.Obstacle;
import io.nodeplane.iptables.nftables.ChainHeader;
import io.nodeplane.iptables.nftables.Nftables;
import io.nodeplane.iptables.rule.ChainId;
import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** Finds what {@code nft} can make under iptables' names, and the iptables tools cannot use. */
record NftObstacles(Nftables nftables, IpFamily family) {
    private static final int NF_IP_PRI_NAT_DST = -100;
    private static final int NF_IP_PRI_NAT_SRC = 100;
    private static final int NF_IP_PRI_MANGLE = -150;

    /** See {@link TableReader#obstaclesTo}. */
    List<Obstacle> to(Collection<ChainId> builtIn) throws IOException {
        Set<Obstacle> obstacles = new LinkedHashSet<>();
        for (ChainId chain : builtIn) {
            String table = (family == IpFamily.IPV4 ? "ip " : "ip6 ") + chain.table();
            nftables.table(chain.table().toString()).ifPresent(flags -> {
                if (flags.owned()) {
                    obstacles.add(new Obstacle(
                            "another program owns the nftables table " + table + ", so nobody else may write it",
                            "have that program use a table of another name"));
                } else if (flags.dormant()) {
                    obstacles.add(new Obstacle(
                            "the nftables table " + table + " is dormant, so no packet meets its rules",
                            "wake it with nft add table " + table));
                }
            });
            ChainHeader.BaseHook usual = usualHookOf(chain);
            nftables.chain(chain.table().toString(), chain.name())
                    .filter(found -> !found.hook().equals(Optional.of(usual)))
                    .ifPresent(found -> obstacles.add(new Obstacle(
                            "another program made the chain " + table + " " + chain.name()
                                    + " with "
                                    + found.hook().map(Object::toString).orElse("no hook")
                                    + ", and iptables needs " + usual,
                            "have that program rename its chain")));
        }
        return List.copyOf(obstacles);
    }

    private static ChainHeader.BaseHook usualHookOf(ChainId chain) {
        String hook = chain.name().toLowerCase(Locale.ROOT);
        return switch (chain.table()) {
            case FILTER -> new ChainHeader.BaseHook("filter", hook, 0);
            case MANGLE -> new ChainHeader.BaseHook(hook.equals("output") ? "route" : "filter", hook, NF_IP_PRI_MANGLE);
            case NAT ->
                new ChainHeader.BaseHook(
                        "nat",
                        hook,
                        hook.equals("prerouting") || hook.equals("output") ? NF_IP_PRI_NAT_DST : NF_IP_PRI_NAT_SRC);
        };
    }
}
