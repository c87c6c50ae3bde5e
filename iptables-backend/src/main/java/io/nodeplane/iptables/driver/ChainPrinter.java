package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Comparator.comparing;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Has the nft tools print some chains, once.
 *
 * <p>They read what a command needs, and start again if any program has committed meanwhile. A restore that holds only
 * {@code -S} commands reads anew for each {@code COMMIT}. So one process prints thousands of chains, in sections that
 * are short enough to fit between two commits of another busy program.
 */
final class ChainPrinter {
    /** A longer chain may never fit between two commits, so it must not hold up others. */
    static final int LONG_CHAIN = 1000;

    private static final int RULES_PER_SECTION = 400;

    /** Bounds the output that is held in memory. */
    private static final int RULES_PER_PROCESS = 20_000;

    private static final Duration LEAST_DEADLINE = Duration.ofSeconds(2);
    private static final int RULES_PER_SECOND = 10_000;

    /** After this many failures the remaining chains are likely to fail too, each at the cost of a process. */
    private static final int MOST_FAILURES = 16;

    private record Wanted(ChainId id, int rules) {}

    private final Command restorer;
    private final Listing listing;
    private final Deque<List<Wanted>> batches = new ArrayDeque<>();
    private final Set<ChainId> undecodable = new LinkedHashSet<>();
    private final Set<ChainId> passedOver = new LinkedHashSet<>();
    private int failures;

    ChainPrinter(Command restorer, Listing listing) {
        this.restorer = restorer;
        this.listing = listing;
    }

    /** Passes each chain to the listing whole or not at all. The map gives each chain's approximate number of rules. */
    void print(Map<ChainId, Integer> chains) throws IOException {
        divide(chains);
        while (!batches.isEmpty() && failures < MOST_FAILURES) {
            Table table = batches.getFirst().getFirst().id().table();
            try {
                printFirstBatch();
            } catch (TimedOutException e) {
                // The tools read all the table's sets for each section, so its other batches would fare no better.
                passOver(chain -> chain.table() == table);
            }
        }
        passOver(_ -> true);
    }

    /** The chains that the tools refused to print: they hold a rule of another program's, or have just been deleted. */
    Set<ChainId> undecodable() {
        return undecodable;
    }

    /** The chains that were skipped, after a timeout or too many failures. */
    Set<ChainId> passedOver() {
        return passedOver;
    }

    private void passOver(Predicate<ChainId> which) {
        batches.stream().flatMap(List::stream).map(Wanted::id).filter(which).forEach(passedOver::add);
        batches.removeIf(batch -> which.test(batch.getFirst().id()));
    }

    /** Each batch is of one table, and a table's long chains come last, one to a batch. */
    private void divide(Map<ChainId, Integer> chains) {
        List<Wanted> ordered = chains.entrySet().stream()
                .map(chain -> new Wanted(chain.getKey(), chain.getValue()))
                .sorted(comparing((Wanted chain) -> chain.id().table())
                        .thenComparing(chain -> chain.rules() > LONG_CHAIN))
                .toList();
        int rules = 0;
        for (Wanted chain : ordered) {
            if (batches.isEmpty()
                    || batches.getLast().getFirst().id().table() != chain.id().table()
                    || rules > RULES_PER_PROCESS
                    || chain.rules() > LONG_CHAIN) {
                batches.add(new ArrayList<>());
                rules = 0;
            }
            batches.getLast().add(chain);
            rules += chain.rules();
        }
    }

    private void printFirstBatch() throws IOException {
        List<Wanted> batch = batches.getFirst();
        Command.Result result = restorer.run(
                InstalledTools.NO_FLUSH,
                new ByteArrayInputStream(scriptFor(batch).getBytes(ISO_8859_1)),
                LEAST_DEADLINE.plusSeconds(
                        batch.stream().mapToInt(Wanted::rules).sum() / RULES_PER_SECOND));
        batches.removeFirst();
        List<List<Rule>> printed = ListingParser.parseChains(result.output());
        boolean complete = result.status() == 0 && printed.size() == batch.size();
        // The tools stop either in the middle of the last chain that they began, or before the next.
        int whole = complete ? batch.size() : Math.clamp(printed.size() - 1L, 0, batch.size() - 1);
        for (int i = 0; i < whole; i++) {
            ChainId chain = batch.get(i).id();
            listing.chain(chain);
            printed.get(i).forEach(rule -> listing.rule(chain, rule));
        }
        if (!complete) {
            failures++;
            retry(batch.subList(whole, batch.size()), batch.size() == 1);
        }
    }

    private void retry(List<Wanted> rest, boolean failedAlone) {
        if (failedAlone) {
            undecodable.add(rest.getFirst().id());
            return;
        }
        int suspects = Math.min(2, rest.size());
        if (rest.size() > suspects) {
            batches.addFirst(rest.subList(suspects, rest.size()));
        }
        rest.subList(0, suspects).forEach(suspect -> batches.addFirst(List.of(suspect)));
    }

    private static String scriptFor(List<Wanted> batch) {
        String header = "*" + batch.getFirst().id().table() + "\n";
        StringBuilder script = new StringBuilder(header);
        int rules = 0;
        for (Wanted chain : batch) {
            if (rules > RULES_PER_SECTION) {
                script.append("COMMIT\n").append(header);
                rules = 0;
            }
            script.append("-S ").append(chain.id().name()).append('\n');
            rules += chain.rules();
        }
        return script.append("COMMIT\n").toString();
    }
}
