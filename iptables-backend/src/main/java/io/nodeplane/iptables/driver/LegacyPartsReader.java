package io.nodeplane.iptables.driver;

import static io.nodeplane.iptables.driver.LegacyOutput.chainsIn;
import static io.nodeplane.iptables.driver.LegacyOutput.lacksALibrary;
import static io.nodeplane.iptables.driver.LegacyOutput.save;
import static io.nodeplane.iptables.driver.LegacyOutput.stoppedAtARule;
import static io.nodeplane.iptables.driver.LegacyOutput.unfinishedChainOf;
import static io.nodeplane.iptables.driver.LegacyOutput.unfinishedRuleIn;
import static io.nodeplane.iptables.driver.LegacyOutput.wholeLinesOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.joining;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads a legacy table past the rules that the tools cannot print, with one more process to go on after each. */
record LegacyPartsReader(IpFamily family, Table table, Command saver, Command restorer) {
    private static final int RULES_PER_PART = 100;

    /** The last reading counts even if it may be wrong, so that a busy neighbour cannot hold every sync up. */
    private static final int MOST_READINGS = 4;

    /**
     * A chain is continued by rule number. So if a built-in chain is edited between two parts, one of our hooks may be
     * missed or seen twice, and the table is read again.
     */
    void scan(Listing listing) throws IOException {
        LegacyGeneration generation = new LegacyGeneration(family);
        for (int reading = 1; ; reading++) {
            List<Integer> before = generation.builtInSizes(table);
            Recording recording = new Recording();
            readOnce(recording);
            if (reading == MOST_READINGS || generation.builtInSizes(table).equals(before)) {
                recording.calls.forEach(call -> call.accept(listing));
                return;
            }
        }
    }

    /** A save names all of a table's chains before it prints the first rule, and then takes them in that order. */
    private void readOnce(Listing listing) throws IOException {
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
        Command.Result result = save(saver, table.toString());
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
            result = printExisting(asked);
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
    private Command.Result printExisting(List<Part> parts) throws IOException {
        List<Part> left = new ArrayList<>(parts);
        while (true) {
            Command.Result result = print(left);
            if (result.status() == 0 || lacksALibrary(result)) {
                return result;
            }
            Set<String> chains = chainsIn(save(saver, table.toString()));
            if (!left.removeIf(part -> !chains.contains(part.chain().name()))) {
                return result.orThrow();
            }
        }
    }

    private Command.Result print(List<Part> parts) throws IOException {
        String script = parts.stream()
                .flatMap(Part::subjects)
                .map(subject -> "-S " + subject + "\n")
                .collect(joining("", "*" + table + "\n", "COMMIT\n"));
        return restorer.run(InstalledTools.NO_FLUSH, new ByteArrayInputStream(script.getBytes(ISO_8859_1)));
    }

    private static final class Recording implements Listing {
        final List<Consumer<Listing>> calls = new ArrayList<>();

        @Override
        public void chain(ChainId chain) {
            calls.add(listing -> listing.chain(chain));
        }

        @Override
        public void rule(ChainId chain, Rule rule) {
            calls.add(listing -> listing.rule(chain, rule));
        }
    }
}
