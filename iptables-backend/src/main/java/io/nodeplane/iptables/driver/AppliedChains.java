package io.nodeplane.iptables.driver;

import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Table;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Our chains as the kernel has them, as far as we know. */
final class AppliedChains {
    /** One commit in a linked list of commits. Only an audit refers to an old one, so unneeded history is collected. */
    static final class Version {
        private Set<ChainId> writtenNext = Set.of();
        private @Nullable Version next;

        Set<ChainId> writtenSince() {
            Set<ChainId> written = new HashSet<>();
            for (Version version = this; version != null; version = version.next) {
                written.addAll(version.writtenNext);
            }
            return written;
        }
    }

    private record Size(int chains, int rules) {
        static final Size NONE = new Size(0, 0);

        Size plus(Size other) {
            return new Size(chains + other.chains, rules + other.rules);
        }
    }

    private static final int NEWEST_KEPT = 16;

    private final Map<ChainId, Fingerprint> fingerprints;
    private final Map<Table, Size> sizes = new EnumMap<>(Table.class);
    private Version version = new Version();
    private List<ChainId> newest = List.of();

    AppliedChains(Map<ChainId, Fingerprint> found) {
        fingerprints = found;
        found.forEach((chain, fingerprint) -> count(chain, fingerprint, 1));
    }

    Map<ChainId, Fingerprint> all() {
        return Collections.unmodifiableMap(fingerprints);
    }

    Version version() {
        return version;
    }

    /** A few of the chains that were written last. */
    List<ChainId> newest() {
        return newest;
    }

    int chainsIn(Table table) {
        return sizes.getOrDefault(table, Size.NONE).chains();
    }

    int rulesIn(Table table) {
        return sizes.getOrDefault(table, Size.NONE).rules();
    }

    void committed(Map<ChainId, Fingerprint> changed, Set<ChainId> removed) {
        changed.forEach((chain, fingerprint) -> {
            count(chain, fingerprints.put(chain, fingerprint), -1);
            count(chain, fingerprint, 1);
        });
        removed.forEach(chain -> count(chain, fingerprints.remove(chain), -1));
        newest = Stream.concat(changed.keySet().stream(), newest.stream())
                .limit(NEWEST_KEPT)
                .toList();
        version.writtenNext = new HashSet<>(changed.keySet());
        version.writtenNext.addAll(removed);
        version.next = new Version();
        version = version.next;
    }

    private void count(ChainId chain, @Nullable Fingerprint fingerprint, int sign) {
        if (fingerprint != null) {
            sizes.merge(chain.table(), new Size(sign, sign * fingerprint.rules()), Size::plus);
        }
    }
}
