package io.nodeplane.iptables.driver;

import static java.util.stream.Collectors.toMap;

import io.nodeplane.core.sync.Audit;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Table;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/** Finds out whether another program has changed what one adopting commit, and the updates since, have written. */
final class Sentry {
    /** With the hooks, these show a flush or another proxy's work. */
    private static final List<ChainId> ENTRANCES = List.of(ProxyChains.MARK_MASQ, ProxyChains.NAT_SERVICES);

    private final Iptables tools;
    private final Stamp stamp;
    private final HookOrder order;
    private final AppliedChains applied;
    private final List<Hook> required;
    private final List<ChainId> hooked;
    private OptionalLong lastIntact = OptionalLong.empty();

    /** The required rules are ours in chains that are not: the hooks, and those in a shared chain. */
    Sentry(Iptables tools, Stamp stamp, HookOrder order, AppliedChains applied, List<Hook> required) {
        this.tools = tools;
        this.stamp = stamp;
        this.order = order;
        this.applied = applied;
        this.required = required;
        this.hooked = required.stream().map(Hook::builtIn).distinct().toList();
    }

    Optional<Audit> glance() throws IOException {
        OptionalLong now = OptionalLong.of(stamp.take(hooked, applied.chainsIn(Table.NAT), applied.rulesIn(Table.NAT)));
        if (now.equals(lastIntact)) {
            return Optional.empty();
        }
        Map<ChainId, Fingerprint> all = applied.all();
        // The newest chains show a reload of rules that were saved earlier.
Audit audit = auditOf(Stream.concat(ENTRANCES.stream(), applied.newest().stream()).distinct().filter(all::containsKey).collect(toMap(chain -> chain, all::get)));
        return Optional.of(() -> {
            Audit.Reading reading = audit.read();
            return () -> {
                Optional<String> drift = reading.drift();
                lastIntact = drift.isEmpty() ? now : OptionalLong.empty();
                return drift;
            };
        });
    }

    Audit audit() {
        return auditOf(new HashMap<>(applied.all()));
    }

    private Audit auditOf(Map<ChainId, Fingerprint> expected) {
        AppliedChains.Version start = applied.version();
        return () -> {
            Snapshot found = new Snapshot(tools.family());
            Set<ChainId> passedOver;
            try {
                passedOver = tools.list(
                        Stream.concat(hooked.stream(), expected.keySet().stream())
                                .toList(),
                        found);
            } catch (IOException e) {
                // A flush must be found even with tools that cannot list.
                Optional<String> lost = findLostRule(new Snapshot(tools.family()));
                return Audit.thatFound(lost.orElseThrow(() -> e)).read();
            }
            Optional<String> lost = findLostRule(found);
            if (lost.isPresent()) {
                return () -> lost;
            }
            List<Hook> builtInRules = found.hooks;
            List<ChainId> different = expected.keySet().stream()
                    .filter(chain -> !passedOver.contains(chain) && !found.unreadable.contains(chain.table()))
                    .filter(chain -> !Objects.equals(expected.get(chain), found.owned.get(chain)))
                    .toList();
            return () -> {
                order.remember(builtInRules);
                Set<ChainId> written = start.writtenSince();
                return different.stream()
                        .filter(chain -> !written.contains(chain))
                        .findFirst()
                        .map(chain -> chain.name() + " in the " + chain.table() + " table was not as we wrote it");
            };
        };
    }

    /** The tools print no chain in which they cannot express every rule, but can still look a rule up there. */
    private Optional<String> findLostRule(Snapshot found) throws IOException {
        for (Hook rule : required) {
            if (!found.shows(rule) && !tools.contains(rule)) {
                return Optional.of("our rule in " + rule.builtIn().name() + " of the "
                        + rule.builtIn().table() + " table was gone");
            }
        }
        return Optional.empty();
    }
}
