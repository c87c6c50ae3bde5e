package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.nftables.Nftables;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds one family's proxy rules on a node that may have no iptables tools. Only legacy tables need a process for that. */
public final class Leftovers {
    private static final Logger log = LoggerFactory.getLogger(Leftovers.class);

    /** The policies of its four chains, and its end. */
    private static final int ENTRIES_OF_AN_EMPTY_NAT_TABLE = 5;

    private final IpFamily family;
    private final Nftables nftables;

    private int legacyEntries;
    private boolean inLegacyTables;

    public Leftovers(IpFamily family) {
        this.family = family;
        this.nftables = new Nftables(family);
    }

    /** Whether any rules translate Services. This is cheap. */
    public boolean carryTraffic() throws IOException {
        return holdsRules(ProxyChains.NAT_SERVICES) || areInLegacyTables();
    }

    /** The tools of each flavor that may hold rules. Throws if rules are known to exist, and their tools do not. */
    public List<Iptables> tools() throws IOException {
        List<Iptables> tools = new ArrayList<>();
        if (holdsRules(ProxyChains.NAT_SERVICES) || holdsRules(ProxyChains.LOCAL_ADDRESS_GUARD)) {
            tools.add(InstalledTools.find(family, Flavor.NFT).orElseThrow(() -> ToolChoice.noNftTools(family)));
        }
        if (LegacyTables.namesOf(family).contains(Table.NAT.toString())) {
            Optional<InstalledTools> legacy = InstalledTools.find(family, Flavor.LEGACY);
            legacy.ifPresent(tools::add);
            if (legacy.isEmpty() && new LegacyGeneration(family).natEntries() > ENTRIES_OF_AN_EMPTY_NAT_TABLE) {
                log.warn(
                        "The legacy {} nat table has rules, and its tools are not on PATH. If they are a proxy's, they are stale; run nodeplane --cleanup with the tools",
                        family);
            }
        }
        return tools;
    }

    private boolean holdsRules(ChainId chain) throws IOException {
        return !nftables.ruleHandles(chain.table().toString(), chain.name()).isEmpty();
    }

    /** The table is read only when its size has changed. */
    private boolean areInLegacyTables() throws IOException {
        if (!LegacyTables.namesOf(family).contains(Table.NAT.toString())) {
            return false;
        }
        int entries = new LegacyGeneration(family).natEntries();
        if (entries != legacyEntries) {
            Optional<InstalledTools> tools = InstalledTools.find(family, Flavor.LEGACY);
            inLegacyTables =
                    tools.isPresent() && tools.get().tables().flavorSigns().proxyRules();
            legacyEntries = entries;
        }
        return inLegacyTables;
    }
}
