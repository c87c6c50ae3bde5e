package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Hook;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The tools as programs on PATH. */
record InstalledTools(IpFamily family, Flavor flavor, Command iptables, Command saver, Command restorer)
        implements Iptables {
    private static final List<String> WAIT_FOR_LOCK = List.of("-w", "5");
    private static final Pattern BLAMED_LINE = Pattern.compile("line:? (\\d{1,9})");
    private static final Pattern WORD = Pattern.compile("\"([^\"]*)\"|\\S+");

    /** Finds them under their explicit names, or under the plain ones if those are of this flavor. */
    static Optional<InstalledTools> find(IpFamily family, Flavor flavor) {
        String plain = family == IpFamily.IPV4 ? "iptables" : "ip6tables";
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
            throw new IOException(result.program() + " refused \"" + line + "\": " + result.errors());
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

    private static List<String> waiting(List<String> arguments) {
        List<String> all = new ArrayList<>(WAIT_FOR_LOCK);
        all.addAll(arguments);
        return all;
    }
}
