package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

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
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads the tables that the legacy tools write.
 *
 * <p>One {@code iptables-save} does that, unless a rule uses an extension whose library these tools lack. It stops at
 * that rule. Then each table is read by itself, and the one with that rule a chain at a time.
 */
record LegacyTables(IpFamily family, Command saver, Command restorer) implements InstalledTables {
    private static final int RULES_PER_PROCESS = 500;
    private static final String MISSING_LIBRARY = "Can't find library";

    @Override
    public void scan(Listing listing) throws IOException {
        Command.Result all = saver.run(List.of());
        if (!stoppedAtARule(all)) {
            ListingParser.parse(all.output(), listing);
            return;
        }
        for (Table table : existing()) {
            Command.Result saved = save(table.toString());
            if (stoppedAtARule(saved)) {
                scanByChain(table, saved, listing);
            } else {
                ListingParser.parse(saved.output(), listing);
            }
        }
    }

    @Override
    public Set<ChainId> unprintable() throws IOException {
        Set<ChainId> chains = new LinkedHashSet<>();
        for (Table table : existing()) {
            Command.Result saved = save(table.toString());
            if (stoppedAtARule(saved)) {
                chains.add(new ChainId(table, unfinishedLineOf(saved).split(" ", -1)[1]));
            }
        }
        return chains;
    }

    @Override
    public boolean exist() throws IOException {
        return !names().isEmpty();
    }

    @Override
    public Evidence evidence() throws IOException {
        Command.Result all = saver.run(List.of());
        if (!stoppedAtARule(all)) {
            return evidenceIn(all);
        }
        Evidence found = Evidence.NONE;
        for (String table : names()) {
            found = found.plus(evidenceIn(save(table)));
        }
        return found;
    }

    /** Naming a table that is not among these would create it. */
    private List<String> names() throws IOException {
        Path list = Path.of(family == IpFamily.IPV4 ? "/proc/net/ip_tables_names" : "/proc/net/ip6_tables_names");
        return Files.exists(list) ? Files.readAllLines(list) : List.of();
    }

    private List<Table> existing() throws IOException {
        return names().stream().flatMap(name -> Table.named(name).stream()).toList();
    }

    private Command.Result save(String table) throws IOException {
        return saver.run(List.of("-t", table));
    }

    /** A save names all of a table's chains before it prints the first rule. */
    private void scanByChain(Table table, Command.Result brokenOff, Listing listing) throws IOException {
        Deque<ChainId> waiting = linesOf(brokenOff)
                .skip(1)
                .takeWhile(line -> !line.startsWith("-A "))
                .filter(line -> line.startsWith(":"))
                .map(line -> new ChainId(table, line.substring(1).split(" ", -1)[0]))
                .filter(chain -> ProxyChains.owns(chain) || Match.isName(chain.name()))
                .collect(toCollection(ArrayDeque::new));
        while (!waiting.isEmpty()) {
            Command.Result result = print(table, waiting.stream().map(ChainId::name));
            List<List<Rule>> printed = ListingParser.parseChains(wholeLinesOf(result));
            if (printed.isEmpty()) {
                throw new IOException(result.program() + " printed nothing of "
                        + waiting.getFirst().name());
            }
            for (int i = 0; i < printed.size(); i++) {
                ChainId chain = waiting.removeFirst();
                listing.chain(chain);
                printed.get(i).forEach(rule -> listing.rule(chain, rule));
                if (i == printed.size() - 1 && stoppedAtARule(result)) {
                    listing.rule(chain, unfinishedRuleIn(result));
                    scanByRule(chain, printed.get(i).size() + 2, listing);
                }
            }
        }
    }

    private void scanByRule(ChainId chain, int first, Listing listing) throws IOException {
        for (int next = first; ; ) {
            Command.Result result = print(
                    chain.table(),
                    IntStream.range(next, next + RULES_PER_PROCESS).mapToObj(number -> chain.name() + " " + number));
            List<Rule> rules = ListingParser.parseRules(wholeLinesOf(result));
            if (stoppedAtARule(result)) {
                rules.add(unfinishedRuleIn(result));
            }
            rules.forEach(rule -> listing.rule(chain, rule));
            if (result.status() == 0 && rules.size() < RULES_PER_PROCESS) {
                return;
            }
            next += rules.size();
        }
    }

    private Command.Result print(Table table, Stream<String> subjects) throws IOException {
        String script =
                subjects.map(subject -> "-S " + subject + "\n").collect(joining("", "*" + table + "\n", "COMMIT\n"));
        return restorer.run(InstalledTools.NO_FLUSH, new ByteArrayInputStream(script.getBytes(ISO_8859_1)));
    }

    /** Throws any other failure. */
    private static boolean stoppedAtARule(Command.Result result) throws IOException {
        if (result.status() != 0 && result.errors().contains(MISSING_LIBRARY)) {
            return true;
        }
        result.orThrow();
        return false;
    }

    private static Evidence evidenceIn(Command.Result save) {
        return linesOf(save)
                .filter(line -> line.startsWith(":") || line.startsWith("-A "))
                .map(line -> line.startsWith(":")
                        ? Evidence.ofChain(line.substring(1).split(" ", 2)[0], 0)
                        : Evidence.ofChain(line.split(" ", 3)[1], 1))
                .reduce(Evidence.NONE, Evidence::plus);
    }

    private static Stream<String> linesOf(Command.Result result) {
        return new BufferedReader(new InputStreamReader(result.output(), ISO_8859_1)).lines();
    }

    private static InputStream wholeLinesOf(Command.Result result) {
        String text = result.text();
        return new ByteArrayInputStream(text.getBytes(ISO_8859_1), 0, text.lastIndexOf('\n') + 1);
    }

    private static Rule unfinishedRuleIn(Command.Result result) {
        return Rule.outline((unfinishedLineOf(result) + result.errors()).getBytes(ISO_8859_1), "", "");
    }

    private static String unfinishedLineOf(Command.Result result) {
        String text = result.text();
        return text.substring(text.lastIndexOf('\n') + 1);
    }
}
