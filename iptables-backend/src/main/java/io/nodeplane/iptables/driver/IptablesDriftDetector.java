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
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds out whether another program has changed what one adopting commit, and the updates since, have written. */
final class IptablesDriftDetector {
    /** Checking these chains and the hooks is enough to detect a flush or another proxy's writes. */
    private static final List<ChainId> ENTRANCES = List.of(ProxyChains.MARK_MASQ, ProxyChains.NAT_SERVICES);

    private final Iptables tools;
    private final TableGeneration stamp;
    private final HookOrder order;
    private final AppliedChains applied;
    private final List<Hook> required;
    private final List<ChainId> hooked;
    private OptionalLong lastIntact = OptionalLong.empty();

    /** {@code required} holds our rules in chains that we do not own: the hooks, and our rules in a shared chain. */
    IptablesDriftDetector(
            Iptables tools, TableGeneration stamp, HookOrder order, AppliedChains applied, List<Hook> required) {
        this.tools = tools;
        this.stamp = stamp;
        this.order = order;
        this.applied = applied;
        this.required = required;
        this.hooked = required.stream().map(Hook::builtIn).distinct().toList();
    }

    Optional<Audit> quickCheck() throws IOException {
        OptionalLong now = OptionalLong.of(stamp.take(hooked, applied.chainsIn(Table.NAT), applied.rulesIn(Table.NAT)));
        if (now.equals(lastIntact)) {
            return Optional.empty();
        }
        Map<ChainId, Fingerprint> all = applied.all();
        // The newest chains reveal whether another program has restored rules that it saved earlier.
        Audit audit = auditOf(Stream.concat(ENTRANCES.stream(), applied.newest().stream())
                .distinct()
                .filter(all::containsKey)
                .collect(toMap(chain -> chain, all::get)));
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
            TableSnapshot found = new TableSnapshot(tools.family());
            List<ChainId> chains =
                    Stream.concat(hooked.stream(), expected.keySet().stream()).toList();
            Set<ChainId> passedOver = tools.tables().list(chains, found);
            List<Hook> sharedRules = found.sharedRules(required);
            Optional<String> lost = required.stream()
                    .filter(rule -> !sharedRules.contains(rule))
                    .findFirst()
                    .map(rule -> "our rule in " + rule.builtIn().name() + " of the "
                            + rule.builtIn().table() + " table was gone");
            if (lost.isPresent()) {
                return () -> lost;
            }
            List<ChainId> different = expected.entrySet().stream()
                    .filter(chain -> differs(
                            chain.getValue(), found.owned.get(chain.getKey()), passedOver.contains(chain.getKey())))
                    .map(Map.Entry::getKey)
                    .toList();
            return () -> {
                order.remember(sharedRules);
                Set<ChainId> written = start.writtenSince();
                return different.stream()
                        .filter(chain -> !written.contains(chain))
                        .findFirst()
                        .map(chain -> chain.name() + " in the " + chain.table() + " table was not as we wrote it");
            };
        };
    }

    /** For a chain that the tools skipped, only the number of rules can be compared. */
    private static boolean differs(Fingerprint expected, @Nullable Fingerprint found, boolean passedOver) {
        return found == null || (passedOver ? found.rules() != expected.rules() : !found.equals(expected));
    }
}
