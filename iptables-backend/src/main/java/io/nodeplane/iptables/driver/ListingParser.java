package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads what the tools print. */
final class ListingParser {
    /** A placeholder: the output of {@code -S} names no table, and callers know which chains they asked for. */
    private static final Optional<Table> ANY_TABLE = Optional.of(Table.NAT);

    private ListingParser() {}

    /** Reads the output of {@code iptables-save}. Tables that no proxy uses are skipped. */
    static void parse(InputStream save, Listing listing) throws IOException {
        parse(save, Optional.empty(), listing);
    }

    /** Reads the output of {@code -S CHAIN} commands: the rules of each chain that they began to print. */
    static List<List<Rule>> parseChains(InputStream printed) throws IOException {
        List<List<Rule>> chains = new ArrayList<>();
        parse(printed, ANY_TABLE, new Listing() {
            @Override
            public void chain(ChainId chain) {
                chains.add(new ArrayList<>());
            }

            @Override
            public void rule(ChainId chain, Rule rule) {
                chains.getLast().add(rule);
            }
        });
        return chains;
    }

    /** Reads the output of {@code -S} commands for one table. */
    static void parse(InputStream printed, Table table, Listing listing) throws IOException {
        parse(printed, Optional.of(table), listing);
    }

    private static void parse(InputStream printed, Optional<Table> firstTable, Listing listing) throws IOException {
        BufferedReader lines = new BufferedReader(new InputStreamReader(printed, ISO_8859_1));
        Optional<Table> table = firstTable;
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            if (line.startsWith("*")) {
                table = Table.named(line.substring(1));
            } else if (line.startsWith("-A ")) {
                String whole = line.indexOf('"') < 0 ? line : withContinuation(line, lines);
                table.ifPresent(current -> addRule(current, whole, listing));
            } else if (table.isPresent()) {
                addChain(table.get(), line, listing);
            }
        }
    }

    private static void addChain(Table table, String line, Listing listing) {
        String[] words = line.split(" ", -1);
        if (line.startsWith(":")) {
            listing.chain(new ChainId(table, words[0].substring(1)));
        } else if (line.startsWith("-N ") || line.startsWith("-P ")) {
            listing.chain(new ChainId(table, words[1]));
        }
    }

    private static void addRule(Table table, String line, Listing listing) {
        int space = line.indexOf(' ', 3);
        listing.rule(
                new ChainId(table, space < 0 ? line.substring(3) : line.substring(3, space)),
                new Rule(space < 0 ? "" : line.substring(space + 1).strip()));
    }

    /** Another program's comment may hold line breaks, and what follows them must not pass for rules. */
    private static String withContinuation(String first, BufferedReader lines) throws IOException {
        StringBuilder whole = new StringBuilder(first);
        boolean quoted = endsQuoted(first, false);
        while (quoted) {
            String next = lines.readLine();
            if (next == null) {
                throw new IOException("iptables-save printed a quotation that never ends, in: " + first);
            }
            whole.append(' ').append(next);
            quoted = endsQuoted(next, true);
        }
        return whole.toString();
    }

    private static boolean endsQuoted(String line, boolean startsQuoted) {
        boolean quoted = startsQuoted;
        boolean escaped = false;
        for (int i = 0; i < line.length(); i++) {
            char c = line.charAt(i);
            // A quotation opens only at the start of a word: chain and interface names may hold a bare quote.
            if (c == '"' && !escaped && (quoted || line.startsWith(" ", i - 1))) {
                quoted = !quoted;
            }
            escaped = quoted && !escaped && c == '\\';
        }
        return quoted;
    }
}
