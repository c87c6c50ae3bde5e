package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.nftables.NftRule;
import io.nodeplane.iptables.nftables.Nftables;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The tools as programs on PATH. */
record InstalledTools(IpFamily family, Flavor flavor, Command iptables, Command saver, Command restorer)
        implements Iptables {
    private static final List<String> WAIT_FOR_LOCK = List.of("-w", "5");
    static final List<String> NO_FLUSH = List.copyOf(waiting(List.of("--noflush")));
    private static final Pattern BLAMED_LINE = Pattern.compile("line:? (\\d{1,9})");
    private static final Pattern LINE_NUMBER = Pattern.compile("line:? \\d+:? ?");

    /** Finds the tools under their flavor-specific names, or under the plain names if those are of this flavor. */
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
            String version = command.get().run(List.of("--version")).orThrow().text();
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
            // A held lock does not show whether the tools work, and a wrong guess would last until a restart.
            throw new IOException("another program has held the xtables lock for 5 s; start again once it lets go");
        }
        return result.status() == 0 || LegacyOutput.lacksALibrary(result) || holdsAnUndecodableRule()
                ? Optional.empty()
                : Optional.of(result.program() + " does not work: " + result.errors());
    }

    /** If true, the kernel does support NAT, and the listing failed only on another program's rule. */
    private boolean holdsAnUndecodableRule() {
        ChainId postrouting = ChainId.nat("POSTROUTING");
        AtomicBoolean found = new AtomicBoolean();
        try {
            tables().list(List.of(postrouting), (chain, rule) -> {
                if (chain.equals(postrouting) && rule.isOutline()) {
                    found.set(true);
                }
            });
        } catch (IOException e) {
            return false;
        }
        return found.get();
    }

    @Override
    public boolean has(Extension extension) throws IOException {
        return extension.isAvailable(this);
    }

    @Override
    public InstalledTables tables() {
        return flavor == Flavor.NFT ? new NftTables(family, restorer) : new LegacyTables(family, saver, restorer);
    }

    @Override
    public void restore(byte[] script, int length) throws IOException {
        judge(restorer.run(NO_FLUSH, new ByteArrayInputStream(script, 0, length)), script, length);
    }

    @Override
    public void restore(byte[] script, int length, Duration deadline) throws IOException {
        judge(restorer.run(NO_FLUSH, new ByteArrayInputStream(script, 0, length), deadline), script, length);
    }

    private static void judge(Command.Result result, byte[] script, int length) throws IOException {
        Matcher blamed = BLAMED_LINE.matcher(result.errors());
        if (result.status() != 0 && blamed.find()) {
            String line = new String(script, 0, length, ISO_8859_1)
                    .lines()
                    .skip(Math.max(0, Integer.parseInt(blamed.group(1)) - 1))
                    .findFirst()
                    .orElse("");
            throw new RefusedException(
                    result.program() + " refused \"" + line + "\": " + result.errors(),
                    // Without the line number, the reason stays the same as the Service changes.
                    LINE_NUMBER.matcher(result.errors()).replaceAll(""));
        }
        result.orThrow();
    }

    @Override
    public void deleteByHandle(Hook hook) throws IOException {
        String table = hook.builtIn().table().toString();
        try (Nftables nftables = new Nftables(family)) {
            for (NftRule rule : nftables.rules(table, hook.builtIn().name())) {
                if (rule.outline().equals(hook.rule())) {
                    nftables.deleteRule(table, hook.builtIn().name(), rule.handle());
                    return;
                }
            }
        }
    }

    @Override
    public void moveByHandle(Hook hook, int after) throws IOException {
        String table = hook.builtIn().table().toString();
        String chain = hook.builtIn().name();
        try (Nftables nftables = new Nftables(family)) {
            List<NftRule> rules = nftables.rules(table, chain);
            NftRule appended = rules.reversed().stream()
                    .filter(rule -> rule.outline().standsFor(hook.rule()))
                    .findFirst()
                    .orElseThrow(
                            () -> new IOException("our new rule in " + chain + " of the " + table + " table is gone"));
            if (rules.indexOf(appended) > after) {
                Optional<Long> predecessor = after == 0
                        ? Optional.empty()
                        : Optional.of(rules.get(after - 1).handle());
                nftables.moveRule(table, chain, appended.handle(), predecessor);
            }
        }
    }

    @Override
    public TableGeneration stamp() {
        return flavor == Flavor.NFT ? new NftGeneration(family) : new LegacyGeneration(family);
    }

    private static List<String> waiting(List<String> arguments) {
        List<String> all = new ArrayList<>(WAIT_FOR_LOCK);
        all.addAll(arguments);
        return all;
    }
}
