package io.nodeplane.nftables.rule;

import java.util.List;
import java.util.Optional;

/**
 * A chain and its rules.
 *
 * @param hook where packets enter it, if it is a base chain
 */
public record NftChain(String name, Optional<NetfilterHook> hook, List<Statement> rules) {
    public static NftChain of(String name, List<Statement> rules) {
        return new NftChain(name, Optional.empty(), rules);
    }
}
