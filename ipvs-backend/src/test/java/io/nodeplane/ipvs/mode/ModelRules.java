package io.nodeplane.ipvs.mode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.TableGeneration;
import io.nodeplane.iptables.driver.TableReader;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Remembers IPVS mode's fixed rules, so that they can be read back. The driver has a stricter model of its own. */
final class ModelRules implements Iptables {
    final Map<ChainId, List<Rule>> chains = new HashMap<>();
    int restores;

    private final IpFamily family;

    ModelRules(IpFamily family) {
        this.family = family;
    }

    /** Hooks are sorted, as their order in a built-in chain depends on whether they came in one commit or two. */
    List<String> describe() {
        List<String> lines = new ArrayList<>();
        chains.forEach((chain, rules) -> {
            lines.add(chain.toString());
            for (int i = 0; i < rules.size(); i++) {
                lines.add(chain
                        + (Hook.isBuiltIn(chain) ? " " : " " + i + " ")
                        + rules.get(i).text());
            }
        });
        return lines.stream().sorted().toList();
    }

    boolean usesSet(String name) {
        return chains.values().stream()
                .flatMap(List::stream)
                .anyMatch(rule -> rule.text().contains("--match-set " + name + " "));
    }

    @Override
    public IpFamily family() {
        return family;
    }

    @Override
    public Flavor flavor() {
        return Flavor.LEGACY;
    }

    @Override
    public TableReader tables() {
        return listing -> {
            chains.keySet().forEach(listing::chain);
            chains.forEach((chain, rules) -> rules.forEach(rule -> listing.rule(chain, rule)));
        };
    }

    @Override
    public void restore(byte[] script, int length) {
        restores++;
        Table table = null;
        for (String line : new String(script, 0, length, UTF_8).lines().toList()) {
            String[] words = line.split(" ", 3);
            if (line.startsWith("*")) {
                table = Table.named(line.substring(1)).orElseThrow();
            } else if (line.startsWith(":")) {
                chains.put(new ChainId(table, words[0].substring(1)), new ArrayList<>());
            } else if (!line.equals("COMMIT")) {
                edit(new ChainId(table, words[1]), words);
            }
        }
    }

    @Override
    public void deleteByHandle(Hook hook) {
        throw new UnsupportedOperationException("legacy tables have no handles");
    }

    @Override
    public void moveByHandle(Hook hook, int after) {
        throw new UnsupportedOperationException("legacy tables have no handles");
    }

    @Override
    public TableGeneration stamp() {
        return (_, _, _) -> chains.hashCode();
    }

    private void edit(ChainId chain, String[] words) {
        List<Rule> rules = chains.computeIfAbsent(chain, _ -> new ArrayList<>());
        switch (words[0]) {
            case "-X" -> chains.remove(chain);
            case "-A" -> rules.add(new Rule(words[2]));
            case "-I" -> {
                String[] numbered = words[2].split(" ", 2);
                rules.add(Integer.parseInt(numbered[0]) - 1, new Rule(numbered[1]));
            }
            default -> assertThat(rules.remove(new Rule(words[2]))).isTrue();
        }
    }
}
