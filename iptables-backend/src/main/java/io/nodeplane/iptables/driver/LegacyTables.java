package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads the tables that the legacy tools write.
 *
 * <p>One {@code iptables-save} does that, unless a rule uses an extension whose library these tools lack. It stops at
 * that rule. Then each table is read by itself, with one more process to go on after each such rule.
 */
record LegacyTables(IpFamily family, Command saver, Command restorer) implements InstalledTables {
    private static final int RULES_PER_PART = 100;
    private static final String MISSING_LIBRARY = "Can't find library";

    @Override
    public void scan(Listing listing) throws IOException {
        Command.Result all = saver.run(List.of());
        if (!stoppedAtARule(all)) {
            ListingParser.parse(all.output(), listing);
            return;
        }
        for (Table table : existing()) {
            scanInParts(table, listing);
        }
    }

    @Override
    public Set<ChainId> unprintable() throws IOException {
        Set<ChainId> chains = new LinkedHashSet<>();
        for (Table table : existing()) {
            Command.Result saved = save(table.toString());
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
            found = found.plus(evidenceIn(save(table)));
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

    private Command.Result save(String table) throws IOException {
        return saver.run(List.of("-t", table));
    }

    /** A save names all of a table's chains before it prints the first rule, and then takes them in that order. */
    private void scanInParts(Table table, Listing listing) throws IOException {
        Map<ChainId, Integer> rulesRead = new LinkedHashMap<>();
        Listing counting = new Listing() {
            @Override
            public void chain(ChainId chain) {
                if (rulesRead.putIfAbsent(chain, 0) == null) {
                    listing.chain(chain);
                }
            }

            @Override
            public void rule(ChainId chain, Rule rule) {
                rulesRead.merge(chain, 1, Integer::sum);
                listing.rule(chain, rule);
            }
        };
        Command.Result result = save(table.toString());
        ListingParser.parse(wholeLinesOf(result), counting);
        List<Part> asked =
                rulesRead.keySet().stream().map(chain -> new Part(chain, 0)).toList();
        while (true) {
            Optional<ChainId> broken =
                    stoppedAtARule(result) ? Optional.of(unfinishedChainOf(table, result)) : Optional.empty();
            if (broken.isPresent()) {
                counting.rule(broken.get(), unfinishedRuleIn(result));
            }
            asked = remaining(asked, broken, rulesRead);
            if (asked.isEmpty()) {
                return;
            }
            result = printExisting(table, asked);
            ListingParser.parse(wholeLinesOf(result), table, counting);
        }
    }

    /**
     * A whole chain, or with {@code after} above 0 some of its rules by number. A number past the end prints nothing.
     */
    private record Part(ChainId chain, int after) {
        Stream<String> subjects() {
            return after == 0
                    ? Stream.of(chain.name())
                    : IntStream.rangeClosed(after + 1, after + RULES_PER_PART)
                            .mapToObj(number -> chain.name() + " " + number);
        }
    }

    private static List<Part> remaining(List<Part> asked, Optional<ChainId> broken, Map<ChainId, Integer> rulesRead) {
        List<Part> left = new ArrayList<>();
        boolean reached = true;
        for (Part part : asked) {
            int read = rulesRead.getOrDefault(part.chain(), 0);
            reached &= !broken.equals(Optional.of(part.chain()));
            boolean mayGoOn = !reached || (part.after() > 0 && read == part.after() + RULES_PER_PART);
            if (mayGoOn
                    && (ProxyChains.owns(part.chain())
                            || Match.isName(part.chain().name()))) {
                left.add(new Part(part.chain(), read));
            }
        }
        return left;
    }

    /** The tools also stop at a chain that is gone, and another program or our own sync may delete one at any time. */
    private Command.Result printExisting(Table table, List<Part> parts) throws IOException {
        List<Part> left = new ArrayList<>(parts);
        while (true) {
            Command.Result result = print(table, left);
            if (result.status() == 0 || lacksALibrary(result)) {
                return result;
            }
            Set<String> chains = chainsIn(save(table.toString()));
            if (!left.removeIf(part -> !chains.contains(part.chain().name()))) {
                return result.orThrow();
            }
        }
    }

    private Command.Result print(Table table, List<Part> parts) throws IOException {
        String script = parts.stream()
                .flatMap(Part::subjects)
                .map(subject -> "-S " + subject + "\n")
                .collect(joining("", "*" + table + "\n", "COMMIT\n"));
        return restorer.run(InstalledTools.NO_FLUSH, new ByteArrayInputStream(script.getBytes(ISO_8859_1)));
    }

    /** Whether the tools stopped at a rule whose extension library they lack. Throws on any other failure. */
    private static boolean stoppedAtARule(Command.Result result) throws IOException {
        if (lacksALibrary(result)) {
            return true;
        }
        result.orThrow();
        return false;
    }

    static boolean lacksALibrary(Command.Result result) {
        return result.status() != 0 && result.errors().contains(MISSING_LIBRARY);
    }

    private static Set<String> chainsIn(Command.Result save) throws IOException {
        return linesOf(lacksALibrary(save) ? save : save.orThrow())
                .filter(line -> line.startsWith(":"))
                .map(LegacyTables::chainDeclaredBy)
                .collect(toSet());
    }

    private static String chainDeclaredBy(String line) {
        return line.substring(1).split(" ", 2)[0];
    }

    private static FlavorSigns evidenceIn(Command.Result save) {
        return linesOf(save)
                .filter(line -> line.startsWith(":") || line.startsWith("-A "))
                .map(line -> line.startsWith(":")
                        ? FlavorSigns.ofChain(chainDeclaredBy(line), 0)
                        : FlavorSigns.ofChain(line.split(" ", 3)[1], 1))
                .reduce(FlavorSigns.NONE, FlavorSigns::plus);
    }

    private static Stream<String> linesOf(Command.Result result) {
        return new BufferedReader(new InputStreamReader(result.output(), ISO_8859_1)).lines();
    }

    private static InputStream wholeLinesOf(Command.Result result) {
        String text = result.text();
        return new ByteArrayInputStream(text.getBytes(ISO_8859_1), 0, text.lastIndexOf('\n') + 1);
    }

    private static ChainId unfinishedChainOf(Table table, Command.Result result) throws IOException {
        String[] words = unfinishedLineOf(result).split(" ", -1);
        if (words.length < 2 || !words[0].equals("-A")) {
            throw new IOException(result.program() + " stopped outside a rule: "
                    + result.errors().strip());
        }
        return new ChainId(table, words[1]);
    }

    private static Rule unfinishedRuleIn(Command.Result result) {
        return Rule.outline((unfinishedLineOf(result) + result.errors()).getBytes(ISO_8859_1), "", "");
    }

    private static String unfinishedLineOf(Command.Result result) {
        String text = result.text();
        return text.substring(text.lastIndexOf('\n') + 1);
    }
}
