package io.nodeplane.core.firewall;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The filter rules of one table.
 *
 * @param listCommand prints the table
 */
public record FilterTable(
        String name, String listCommand, List<BaseChain> baseChains, Map<String, List<FilterRule>> chains) {
    /** The kernel allows no deeper jumps. */
    private static final int DEEPEST = 16;

    /** Where a packet is filtered: on its way through the node, or out of one of the node's own programs. */
    public enum Hook {
        FORWARD,
        OUTPUT
    }

    public record BaseChain(String name, Hook hook, boolean dropsByPolicy) {}

    /** What stops the packet, in words. Rules that may or may not apply are never blamed. */
    public Optional<String> blockage(Hook hook, Packet packet) {
        return baseChains.stream()
                .filter(base -> base.hook() == hook)
                .flatMap(base -> new Walk(packet).from(base).stream())
                .findFirst();
    }

    private final class Walk {
        private final Packet packet;
        private Optional<String> mayAccept = Optional.empty();
        private Optional<String> blocked = Optional.empty();
        private final Set<String> glancedAt = new HashSet<>();

        Walk(Packet packet) {
            this.packet = packet;
        }

        Optional<String> from(BaseChain base) {
            if (!decides(base.name(), true, 0) && base.dropsByPolicy()) {
                blocked = Optional.of("the policy of the chain " + base.name() + " in the table " + name + " drops it");
            }
            return blocked.map(cause -> cause
                    + mayAccept
                            .map(rule -> ", unless " + rule + " lets it pass first")
                            .orElse(""));
        }

        /** Whether the packet's fate is settled in the chain. {@code reached} is false if it only may get there. */
        private boolean decides(String chain, boolean reached, int depth) {
            if (depth > DEEPEST || (!reached && !glancedAt.add(chain))) {
                return false;
            }
            boolean here = reached;
            for (FilterRule rule : chains.getOrDefault(chain, List.of())) {
                FilterRule.Applies applies = rule.test().apply(packet);
                if (applies == FilterRule.Applies.NO) {
                    continue;
                }
                boolean sure = here && applies == FilterRule.Applies.YES;
                if (follow(rule, chain, sure, depth)) {
                    return true;
                }
                boolean leaves = Set.of(FilterRule.Verdict.RETURN, FilterRule.Verdict.GOTO)
                        .contains(rule.verdict());
                if (leaves && applies == FilterRule.Applies.YES) {
                    return false;
                }
                here &= !leaves;
            }
            return false;
        }

        private boolean follow(FilterRule rule, String chain, boolean sure, int depth) {
            String which = "the rule " + rule.name() + " of the chain " + chain;
            return switch (rule.verdict()) {
                case CONTINUE, RETURN -> false;
                case JUMP, GOTO -> decides(rule.target(), sure, depth + 1);
                case ACCEPT, UNKNOWN -> {
                    mayAccept = mayAccept.or(() -> Optional.of(which));
                    yield sure && rule.verdict() == FilterRule.Verdict.ACCEPT;
                }
                case DROP, REJECT -> {
                    if (sure) {
                        blocked = Optional.of(which + " in the table " + name
                                + (rule.verdict() == FilterRule.Verdict.DROP ? " drops it" : " rejects it"));
                    }
                    yield sure;
                }
            };
        }
    }
}
