package io.nodeplane.nftables.kernel;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.partitioningBy;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * How the kernel's table stands to a wanted {@link Ruleset}, elements aside.
 *
 * @param intactSets the wanted sets that exist, and are declared as wanted; likewise {@code intactChains}
 * @param otherSets all the rest, which must go; likewise {@code otherChains}
 * @param rewrittenChains the wanted chains that do not hold exactly their rules
 */
public record TableDiff(
        Presence presence,
        Set<String> intactSets,
        Set<String> otherSets,
        Set<String> intactChains,
        Set<String> otherChains,
        Set<String> rewrittenChains) {
    public enum Presence {
        ABSENT,
        PRESENT,
        /** It has a flag that we never set, such as {@code dormant}. */
        FLAGGED
    }

    public static TableDiff absent(Ruleset wanted) {
        return between(Presence.ABSENT, Ruleset.EMPTY, wanted);
    }

    /** For a table that is known to hold {@code written}. */
    public static TableDiff of(Ruleset written, Ruleset wanted) {
        return between(Presence.PRESENT, written, wanted);
    }

    /** As if these sets were not as wanted, so that they are deleted and made again. */
    public TableDiff replacing(List<NftSet> sets) {
        Set<String> intact = new HashSet<>(intactSets);
        Set<String> other = new HashSet<>(otherSets);
        sets.stream().map(NftSet::name).filter(intact::remove).forEach(other::add);
        return new TableDiff(presence, intact, other, intactChains, otherChains, rewrittenChains);
    }

    /** As if just these sets were there, and as wanted. */
    public TableDiff withIntactSets(Set<String> sets) {
        return new TableDiff(presence, sets, otherSets, intactChains, otherChains, rewrittenChains);
    }

    public boolean matches(Ruleset wanted) {
        return presence == Presence.PRESENT
                && otherSets.isEmpty()
                && otherChains.isEmpty()
                && rewrittenChains.isEmpty()
                && intactSets.size() == wanted.sets().size();
    }

    private static TableDiff between(Presence presence, Ruleset written, Ruleset wanted) {
        Map<Boolean, Set<String>> sets = split(written.sets(), wanted.sets(), NftSet::name);
        Map<Boolean, Set<String>> chains = split(written.chains(), wanted.chains(), NftChain::name);
        return new TableDiff(
                presence,
                requireNonNull(sets.get(true)),
                requireNonNull(sets.get(false)),
                requireNonNull(chains.get(true)),
                requireNonNull(chains.get(false)),
                wanted.chains().stream().map(NftChain::name).collect(toSet()));
    }

    private static <T> Map<Boolean, Set<String>> split(List<T> written, List<T> wanted, Function<T, String> name) {
        Set<String> kept = wanted.stream().map(name).collect(toSet());
        return written.stream().map(name).collect(partitioningBy(kept::contains, toSet()));
    }
}
