package io.nodeplane.iptables.driver;

import static io.nodeplane.iptables.driver.LegacyOutput.chainDeclaredBy;
import static io.nodeplane.iptables.driver.LegacyOutput.linesOf;
import static io.nodeplane.iptables.driver.LegacyOutput.save;
import static io.nodeplane.iptables.driver.LegacyOutput.stoppedAtARule;
import static io.nodeplane.iptables.driver.LegacyOutput.unfinishedChainOf;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Reads the tables that the legacy tools write.
 *
 * <p>One {@code iptables-save} does that, unless a rule uses an extension whose library these tools lack. It stops at
 * that rule. Then {@link LegacyPartsReader} reads each table by itself.
 */
record LegacyTables(IpFamily family, Command saver, Command restorer) implements InstalledTables {
    @Override
    public void scan(Listing listing) throws IOException {
        Command.Result all = saver.run(List.of());
        if (!stoppedAtARule(all)) {
            ListingParser.parse(all.output(), listing);
            return;
        }
        for (Table table : existing()) {
            new LegacyPartsReader(family, table, saver, restorer).scan(listing);
        }
    }

    @Override
    public Set<ChainId> unprintable() throws IOException {
        Set<ChainId> chains = new LinkedHashSet<>();
        for (Table table : existing()) {
            Command.Result saved = save(saver, table.toString());
            if (stoppedAtARule(saved)) {
                chains.add(unfinishedChainOf(table, saved));
            }
        }
        return chains;
    }

    @Override
    public boolean exist() throws IOException {
        return !namesOf(family).isEmpty();
    }

    @Override
    public FlavorSigns flavorSigns() throws IOException {
        Command.Result all = saver.run(List.of());
        if (!stoppedAtARule(all)) {
            return evidenceIn(all);
        }
        FlavorSigns found = FlavorSigns.NONE;
        for (String table : namesOf(family)) {
            found = found.plus(evidenceIn(save(saver, table)));
        }
        return found;
    }

    /** The tables that exist. Naming any other table to the tools would create it. */
    static List<String> namesOf(IpFamily family) throws IOException {
        Path list = Path.of(family == IpFamily.IPV4 ? "/proc/net/ip_tables_names" : "/proc/net/ip6_tables_names");
        return Files.exists(list) ? Files.readAllLines(list) : List.of();
    }

    private List<Table> existing() throws IOException {
        return namesOf(family).stream()
                .flatMap(name -> Table.named(name).stream())
                .toList();
    }

    private static FlavorSigns evidenceIn(Command.Result save) {
        return linesOf(save)
                .filter(line -> line.startsWith(":") || line.startsWith("-A "))
                .map(line -> line.startsWith(":")
                        ? FlavorSigns.ofChain(chainDeclaredBy(line), 0)
                        : FlavorSigns.ofChain(line.split(" ", 3)[1], 1))
                .reduce(FlavorSigns.NONE, FlavorSigns::plus);
    }
}
