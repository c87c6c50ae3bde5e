package io.nodeplane.iptables.nftables;

import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import java.util.List;
import java.util.Optional;

/**
 * A chain, without its rules.
 *
 * @param use how many rules it holds, plus how many rules and map elements lead to it
 * @param hook empty unless it is a base chain
 */
public record ChainHeader(String table, String name, int use, Optional<BaseHook> hook) {
    private static final int NFTA_CHAIN_HOOK = 4;
    private static final int NFTA_CHAIN_USE = 6;
    private static final int NFTA_CHAIN_TYPE = 7;
    private static final int NFTA_HOOK_HOOKNUM = 1;
    private static final int NFTA_HOOK_PRIORITY = 2;

    static final int NFTA_CHAIN_TABLE = 1;
    static final int NFTA_CHAIN_NAME = 3;

    /** Where packets enter a base chain. */
    public record BaseHook(String type, String hook, int priority) {
        private static final List<String> NF_INET_HOOKS =
                List.of("prerouting", "input", "forward", "output", "postrouting");

        /** The hook in the syntax of {@code nft}. */
        @Override
        public String toString() {
            return "type " + type + " hook " + hook + " priority " + priority;
        }
    }

    static ChainHeader decode(Attributes chain) throws NetlinkException {
        Optional<BaseHook> hook = Optional.empty();
        if (chain.has(NFTA_CHAIN_HOOK)) {
            Attributes at = chain.nested(NFTA_CHAIN_HOOK);
            int number = at.be32(NFTA_HOOK_HOOKNUM);
            hook = Optional.of(new BaseHook(
                    chain.string(NFTA_CHAIN_TYPE),
                    number < BaseHook.NF_INET_HOOKS.size()
                            ? BaseHook.NF_INET_HOOKS.get(number)
                            : Integer.toString(number),
                    at.be32(NFTA_HOOK_PRIORITY)));
        }
        return new ChainHeader(
                chain.string(NFTA_CHAIN_TABLE), chain.string(NFTA_CHAIN_NAME), chain.be32(NFTA_CHAIN_USE), hook);
    }
}
