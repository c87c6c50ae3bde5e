package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.driver.TableReader.Obstacle;
import io.nodeplane.iptables.nftables.ChainHeader;
import io.nodeplane.iptables.nftables.Nftables;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads the tables that the nft tools write.
 *
 * <p>{@code iptables-save} cannot do that on a shared node. One rule that it cannot decode, in any table, stops it, and
 * it starts again at every commit of any program. So the chains are found over netlink, and those that we share with
 * others are read there too, as outlines. Only a proxy's own chains go to the tools, which alone know how their
 * version encodes a rule.
 */
record NftTables(IpFamily family, Command restorer) implements InstalledTables {
    @Override
    public void scan(Listing listing) throws IOException {
        try (Nftables nftables = new Nftables(family)) {
            List<ChainHeader> chains = nftables.chains(chain -> idOf(chain)
                    .filter(id -> ProxyChains.owns(id) || ProxyChains.isShared(id))
                    .isPresent());
            UseCounts uses = new UseCounts(chains, listing);
            show(nftables, chains, uses);
            uses.reportUnexplained();
        }
    }

    @Override
    public Set<ChainId> list(List<ChainId> wanted, Listing listing) throws IOException {
        try (Nftables nftables = new Nftables(family)) {
            List<ChainHeader> chains = new ArrayList<>();
            for (ChainId chain : wanted) {
                nftables.chain(chain.table().toString(), chain.name()).ifPresent(chains::add);
            }
            return show(nftables, chains, listing);
        }
    }

    @Override
    public List<Obstacle> obstaclesTo(Collection<ChainId> builtIn) throws IOException {
        try (Nftables nftables = new Nftables(family)) {
            return new NftObstacles(nftables, family).to(builtIn);
        }
    }

    @Override
    public Set<ChainId> unprintable() throws IOException {
        Map<ChainId, Integer> foreign = new LinkedHashMap<>();
        try (Nftables nftables = new Nftables(family)) {
            for (ChainHeader chain : nftables.chains(chain -> chain.use() > 0)) {
                idOf(chain)
                        .filter(id -> !ProxyChains.owns(id) && Match.isName(id.name()))
                        .ifPresent(id -> foreign.put(id, chain.use()));
            }
        }
        ChainPrinter printer = new ChainPrinter(restorer, (_, _) -> {});
        printer.print(foreign);
        return printer.undecodable();
    }

    @Override
    public boolean exist() throws IOException {
        try (Nftables nftables = new Nftables(family)) {
            for (String table : ALL) {
                if (nftables.table(table).isPresent()) {
                    return true;
                }
            }
            return false;
        }
    }

    @Override
    public FlavorSigns flavorSigns() throws IOException {
        return flavorSigns(family);
    }

    /** The signs that the nft flavor is in use. It reads over netlink, and needs no tools. */
    static FlavorSigns flavorSigns(IpFamily family) throws IOException {
        try (Nftables nftables = new Nftables(family)) {
            FlavorSigns all = FlavorSigns.NONE;
            for (ChainHeader chain :
                    nftables.chains(chain -> ALL.contains(chain.table()) && !ProxyChains.isPerService(chain.name()))) {
                // The use count includes jumps as well as rules. That is close enough, except where emptiness matters.
                int rules = chain.name().equals(ProxyChains.NAT_SERVICES.name())
                        ? nftables.ruleHandles(chain.table(), chain.name()).size()
                        : chain.use();
                all = all.plus(FlavorSigns.ofChain(chain.name(), rules));
            }
            return all;
        }
    }

    private Set<ChainId> show(Nftables nftables, List<ChainHeader> chains, Listing listing) throws IOException {
        Map<ChainId, Integer> toPrint = new LinkedHashMap<>();
        for (ChainHeader chain : chains) {
            ChainId id = idOf(chain).orElseThrow();
            if (chain.use() == 0) {
                listing.chain(id);
            } else if (!ProxyChains.owns(id)) {
                outline(nftables, id, listing);
            } else {
                // A high use count may come from many jumps to a short chain.
                int length = chain.use() <= ChainPrinter.LONG_CHAIN
                        ? chain.use()
                        : nftables.ruleHandles(chain.table(), chain.name()).size();
                toPrint.put(id, length);
            }
        }
        ChainPrinter printer = new ChainPrinter(restorer, listing);
        printer.print(toPrint);
        for (Set<ChainId> unprinted : List.of(printer.undecodable(), printer.passedOver())) {
            for (ChainId chain : unprinted) {
                if (nftables.chain(chain.table().toString(), chain.name()).isPresent()) {
                    outline(nftables, chain, listing);
                }
            }
        }
        return printer.passedOver();
    }

    private static void outline(Nftables nftables, ChainId chain, Listing listing) throws IOException {
        listing.chain(chain);
        nftables.rules(chain.table().toString(), chain.name()).forEach(rule -> listing.rule(chain, rule.outline()));
    }

    private static Optional<ChainId> idOf(ChainHeader chain) {
        return Table.named(chain.table()).map(table -> new ChainId(table, chain.name()));
    }

    /**
     * Finds our chains that other programs jump to, without reading theirs: the use count exceeds the uses that we saw.
     */
    private static final class UseCounts implements Listing {
        private final Map<ChainId, Integer> unexplained = new HashMap<>();
        private final Listing next;

        UseCounts(List<ChainHeader> chains, Listing next) {
            this.next = next;
            chains.forEach(chain -> unexplained.put(idOf(chain).orElseThrow(), chain.use()));
        }

        @Override
        public void chain(ChainId chain) {
            next.chain(chain);
        }

        @Override
        public void rule(ChainId chain, Rule rule) {
            unexplained.computeIfPresent(chain, (_, uses) -> uses - 1);
            unexplained.computeIfPresent(new Hook(chain, rule).target(), (_, uses) -> uses - 1);
            next.rule(chain, rule);
        }

        void reportUnexplained() {
            unexplained.forEach((chain, uses) -> {
                if (uses > 0) {
                    next.usedElsewhere(chain);
                }
            });
        }
    }
}
