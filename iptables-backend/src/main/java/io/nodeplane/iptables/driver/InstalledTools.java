package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The tools as programs on PATH. */
record InstalledTools(IpFamily family, Flavor flavor, Command iptables, Command saver, Command restorer)
        implements Iptables {
    private static final List<String> WAIT_FOR_LOCK = List.of("-w", "5");
    private static final Pattern BLAMED_LINE = Pattern.compile("line:? (\\d{1,9})");
    private static final Pattern LINE_NUMBER = Pattern.compile("line:? \\d+:? ?");
    private static final int MOST_MISSING_CHAINS = 16;
    private static final Pattern WORD = Pattern.compile("\"([^\"]*)\"|\\S+");

    /** Finds them under their explicit names, or under the plain ones if those are of this flavor. */
    static Optional<InstalledTools> find(IpFamily family, Flavor flavor) {
        String plain = Iptables.programFor(family);
        return named(family, flavor, plain + "-" + flavor)
                .or(() -> flavorOf(plain).filter(flavor::equals).flatMap(_ -> named(family, flavor, plain)));
    }

    static Optional<Flavor> flavorOf(String program) {
        Optional<Command> command = Command.find(program);
        if (command.isEmpty()) {
            return Optional.empty();
        }
        try {
            String version = new String(
                    command.get().run(List.of("--version")).orThrow().output().readAllBytes(), UTF_8);
            return Optional.of(version.contains("nf_tables") ? Flavor.NFT : Flavor.LEGACY);
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private static Optional<InstalledTools> named(IpFamily family, Flavor flavor, String name) {
        List<Command> found = Stream.of("", "-save", "-restore")
                .flatMap(suffix -> Command.find(name + suffix).stream())
                .toList();
        return found.size() < 3
                ? Optional.empty()
                : Optional.of(new InstalledTools(family, flavor, found.get(0), found.get(1), found.get(2)));
    }

    /** Says why the kernel will not do NAT through these tools, if it will not. Changes no rule. */
    Optional<String> whyUnusable() throws IOException {
        Command.Result result = iptables.run(waiting(List.of("-t", "nat", "-S", "POSTROUTING")));
        if (result.errors().contains("xtables lock")) {
            // That says nothing of the tools, and a wrong guess would last until the next restart.
            throw new IOException("another program has held the xtables lock for 5 s; start again once it lets go");
        }
        return result.status() == 0
                ? Optional.empty()
                : Optional.of(result.program() + " does not work: " + result.errors());
    }

    @Override
    public InputStream save() throws IOException {
        return saver.run(List.of()).orThrow().output();
    }

    @Override
    public void restore(byte[] script, int length) throws IOException {
        Command.Result result =
                restorer.run(waiting(List.of("--noflush")), new ByteArrayInputStream(script, 0, length));
        Matcher blamed = BLAMED_LINE.matcher(result.errors());
        if (result.status() != 0 && blamed.find()) {
            String line = new String(script, 0, length, ISO_8859_1)
                    .lines()
                    .skip(Math.max(0, Integer.parseInt(blamed.group(1)) - 1))
                    .findFirst()
                    .orElse("");
            throw new RefusedException(
                    result.program() + " refused \"" + line + "\": " + result.errors(),
                    // Without the number, the reason stays the same as the Service changes.
                    LINE_NUMBER.matcher(result.errors()).replaceAll(""));
        }
        result.orThrow();
    }

    @Override
    public boolean contains(Hook hook) throws IOException {
        List<String> arguments = waiting(List.of(
                "-t", hook.builtIn().table().toString(), "-C", hook.builtIn().name()));
        WORD.matcher(hook.rule().text())
                .results()
                .forEach(word -> arguments.add(requireNonNullElse(word.group(1), word.group())));
        Command.Result result = iptables.run(arguments);
        // Status 1 means that there is no such rule, and 2 that the chain it jumps to is gone as well.
        return result.status() != 1 && result.status() != 2 && result.orThrow().status() == 0;
    }

    /**
     * On nft tools a save starts again at every commit, so in a busy cluster it may never end. A restore that holds
     * only {@code -S} commands reads just their chains, and a few hundred fit between two commits.
     */
    @Override
    public Set<ChainId> list(List<ChainId> chains, Listing listing) throws IOException {
        if (flavor == Flavor.LEGACY) {
            return Iptables.super.list(chains, listing);
        }
        Set<ChainId> waiting = new LinkedHashSet<>(chains);
        int missing = 0;
        while (!waiting.isEmpty() && missing < MOST_MISSING_CHAINS) {
            Table table = waiting.iterator().next().table();
            List<ChainId> batch = waiting.stream()
                    .filter(chain -> chain.table() == table)
                    .limit(flavor.chainsPerRestore)
                    .toList();
            int printed = listUntilMissing(table, batch, listing);
            missing += printed < batch.size() ? 1 : 0;
            batch.stream().limit(printed + 1L).forEach(waiting::remove);
        }
        return waiting;
    }

    @Override
    public Stamp stamp() {
        return flavor == Flavor.NFT ? new NftStamp(family) : new LegacyStamp(family);
    }

    /** Returns how many chains were printed. The tools stop at the first that is missing or beyond them. */
    private int listUntilMissing(Table table, List<ChainId> chains, Listing listing) throws IOException {
        String script = chains.stream()
                .map(chain -> "-S " + chain.name() + "\n")
                .collect(joining("", "*" + table + "\n", "COMMIT\n"));
        Command.Result result =
                restorer.run(List.of("--noflush"), new ByteArrayInputStream(script.getBytes(ISO_8859_1)));

        Set<ChainId> printed = new HashSet<>();
        ListingParser.parse(result.output(), Optional.of(table), new Listing() {
            @Override
            public void chain(ChainId chain, boolean builtIn) {
                printed.add(chain);
                listing.chain(chain, builtIn);
            }

            @Override
            public void rule(ChainId chain, Rule rule) {
                listing.rule(chain, rule);
            }
        });
        // Each version has its own words for a chain that is missing.
        if (Stream.of("is incompatible", "No chain", "line " + (printed.size() + 2) + " failed")
                .noneMatch(result.errors()::contains)) {
            result.orThrow();
        }
        if (result.status() == 0 && printed.size() != chains.size()) {
            throw new IOException(result.program() + " printed " + printed.size() + " of " + chains.size() + " chains");
        }
        return printed.size();
    }

    private static List<String> waiting(List<String> arguments) {
        List<String> all = new ArrayList<>(WAIT_FOR_LOCK);
        all.addAll(arguments);
        return all;
    }
}
