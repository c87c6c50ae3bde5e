package io.nodeplane.iptables.mode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.RefusedException;
import io.nodeplane.iptables.driver.TableGeneration;
import io.nodeplane.iptables.driver.TableReader;
import io.nodeplane.iptables.driver.TimedOutException;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tables in memory. Like the kernel, it takes each commit whole and refuses a jump to nowhere. */
final class ModelTables implements Iptables {
    private static final Set<String> BUILT_IN = Set.of("INPUT", "OUTPUT", "FORWARD", "PREROUTING", "POSTROUTING");

    private final Flavor flavor;

    /** Keyed by "table chain". */
    SortedMap<String, List<Rule>> chains = new TreeMap<>();

    final List<String> restores = new ArrayList<>();
    Runnable afterEachCommit = () -> {};

    /** The lines that the kernel turns down, unless it holds that very rule. */
    Predicate<String> refuses = _ -> false;

    /** The lines that the tools never get past. */
    Predicate<String> hangsOn = _ -> false;

    /** How many more commits succeed. */
    int commitsLeft = Integer.MAX_VALUE;

    ModelTables(Flavor flavor) {
        this.flavor = flavor;
    }

    @Override
    public IpFamily family() {
        return IpFamily.IPV4;
    }

    @Override
    public Flavor flavor() {
        return flavor;
    }

    @Override
    public TableReader tables() {
        return listing -> {
            chains.keySet().forEach(key -> listing.chain(idOf(key)));
            chains.forEach((key, rules) -> rules.forEach(rule -> listing.rule(idOf(key), rule)));
        };
    }

    @Override
    public void restore(byte[] script, int length) throws IOException {
        restores.add(new String(script, 0, length, UTF_8));
        String table = "";
        SortedMap<String, List<Rule>> draft = new TreeMap<>(chains);
        for (String line : restores.getLast().lines().toList()) {
            if (hangsOn.test(line)) {
                throw new TimedOutException("iptables-restore", Duration.ofSeconds(15));
            } else if (refuses.test(line) && !holds(line)) {
                throw new RefusedException("refused " + line, "refused");
            } else if (line.startsWith("*")) {
                table = line.substring(1) + " ";
            } else if (line.startsWith(":")) {
                draft.put(table + line.substring(1, line.indexOf(' ')), List.of());
            } else if (line.equals("COMMIT")) {
                if (commitsLeft-- <= 0) {
                    throw new IOException("injected");
                }
                chains = new TreeMap<>(draft);
                afterEachCommit.run();
            } else {
                edit(draft, table, line.split(" ", 3));
            }
        }
    }

    @Override
    public void deleteByHandle(Hook hook) {
        edit(chains, hook.builtIn().table() + " ", new String[] {
            "-D", hook.builtIn().name(), hook.rule().text()
        });
        afterEachCommit.run();
    }

    @Override
    public void moveByHandle(Hook hook, int after) {
        String key = hook.builtIn().table() + " " + hook.builtIn().name();
        List<Rule> moved = new ArrayList<>(rules(key));
        moved.add(after, moved.remove(/* index */ moved.lastIndexOf(hook.rule())));
        chains.put(key, moved);
        afterEachCommit.run();
    }

    @Override
    public TableGeneration stamp() {
        return (builtIn, _, _) -> builtIn.stream()
                .map(chain -> rules(chain.table() + " " + chain.name()))
                .toList()
                .hashCode();
    }

    List<Rule> rules(String key) {
        return chains.getOrDefault(key, List.of());
    }

    /** The rules that a new TCP connection to a cluster IP meets in a table, following every jump that could match. */
    List<Rule> path(String table, String chain, IpAddress destination) {
        List<Rule> met = new ArrayList<>();
        for (Rule rule : rules(table + " " + chain)) {
            met.add(rule);
            if (matches(rule, destination)) {
                met.addAll(path(table, rule.target(), destination));
            }
        }
        return met;
    }

    static boolean matches(Rule rule, IpAddress destination) {
        Matcher range = Pattern.compile("-d ([\\d.]+)/([\\d.]+)").matcher(rule.text());
        if (!range.find()) {
            return !rule.text().contains("addrtype");
        }
        IpAddress mask = IpAddress.parse(range.group(2).equals("32") ? "255.255.255.255" : range.group(2));
        return destination.and(mask).equals(IpAddress.parse(range.group(1)));
    }

    private static ChainId idOf(String key) {
        String[] words = key.split(" ", 2);
        return new ChainId(Table.named(words[0]).orElseThrow(), words[1]);
    }

    private boolean holds(String line) {
        String[] words = line.split(" ", 3);
        return rules("filter " + words[1]).contains(new Rule(words[2]));
    }

    private static void edit(SortedMap<String, List<Rule>> draft, String table, String[] words) {
        String key = table + words[1];
        if (words[0].equals("-X")) {
            assertThat(draft.remove(key)).as("the deleted chain %s", key).isEmpty();
            assertThat(draft.subMap(table, table.strip() + "!").values().stream()
                            .flatMap(List::stream)
                            .filter(rule -> rule.text().endsWith(" " + words[1])))
                    .as("jumps to the deleted %s", key)
                    .isEmpty();
            return;
        }
        String[] numbered = words[2].split(" ", 2);
        Rule rule = new Rule(words[0].equals("-I") ? numbered[1] : words[2]);
        assertThat(draft.containsKey(key) || BUILT_IN.contains(words[1]))
                .as("%s exists", key)
                .isTrue();
        assertThat(!rule.target().startsWith("KUBE-") || draft.containsKey(table + rule.target()))
                .as("the target of %s exists", rule)
                .isTrue();
        List<Rule> rules = new ArrayList<>(draft.getOrDefault(key, List.of()));
        switch (words[0]) {
            case "-A" -> rules.add(rule);
            case "-I" -> rules.add(Integer.parseInt(numbered[0]) - 1, rule);
            default -> assertThat(rules.remove(rule)).isTrue();
        }
        draft.put(key, rules);
    }
}
