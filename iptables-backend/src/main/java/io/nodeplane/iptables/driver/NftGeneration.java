package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.nftables.Nftables;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/**
 * In nftables each rule gets a new handle when it is written.
 *
 * <p>{@code KUBE-MARK-MASQ} stands for our nat chains: we write it first and once, and kube-proxy at every sync.
 */
final class NftGeneration implements TableGeneration {
    private final Nftables nftables;
    private List<ChainId> chains = List.of();
    private int generation;
    private long stamp;

    NftGeneration(IpFamily family) {
        this.nftables = new Nftables(family);
    }

    @Override
    public long take(Collection<ChainId> builtIn, int natChains, int natRules) throws IOException {
        List<ChainId> wanted = Stream.concat(builtIn.stream(), Stream.of(ProxyChains.MARK_MASQ))
                .toList();
        int now = nftables.generation();
        if (now != generation || !wanted.equals(chains)) {
            long sum = nftables.ruleHandles(Table.NAT.toString(), ProxyChains.NAT_SERVICES.name())
                            .isEmpty()
                    ? 0
                    : 1;
            for (ChainId chain : wanted) {
                sum = sum * 1_000_003
                        + nftables.ruleHandles(chain.table().toString(), chain.name())
                                .hashCode();
            }
            stamp = sum;
            generation = now;
            chains = wanted;
        }
        return stamp;
    }
}
