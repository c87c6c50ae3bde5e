package io.nodeplane.ipvs.mode;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.ipset.IpSet;
import io.nodeplane.ipset.IpSets;
import io.nodeplane.netlink.NetlinkException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What one family's sets hold, kept in step with the kernel. After a failure, read it again. */
final class SetContents {
    private final IpSets kernel;
    private final Map<ProxySet, List<IpSet>> sets = new EnumMap<>(ProxySet.class);
    private final Set<IpSet> existing = new HashSet<>();
    private final Map<ProxySetEntry, IpSet> places = new HashMap<>();
    private final Map<IpSet, Integer> sizes = new HashMap<>();

    /** kube-proxy refills its sets without looking at the overflow, so after a swap an entry can stand in both. */
    private final List<IpSets.Member> doubles = new ArrayList<>();

    /** True during a write, and after a failed one, when a wrong set size is not another program's doing. */
    private boolean writing;

    SetContents(IpSets kernel, IpFamily family) throws NetlinkException {
        this.kernel = kernel;
        Set<String> names = kernel.names();
        for (ProxySet kind : ProxySet.values()) {
            sets.put(kind, kind.in(family));
            for (IpSet set : kind.in(family)) {
                if (names.contains(set.name())) {
                    existing.add(set);
                    kernel.entries(set).forEach(entry -> note(new ProxySetEntry(kind, entry), set));
                }
            }
        }
    }

    boolean anySetExists() {
        return !existing.isEmpty();
    }

    Set<ProxySetEntry> setEntries() {
        return places.keySet();
    }

    IpSet placeOf(ProxySetEntry added) {
        return requireNonNull(places.get(added));
    }

    /** Describes the first set whose size is not what we made it. An empty set cannot be flushed, so it may be left out. */
    Optional<String> findWrongSize(boolean emptyOnesToo) throws NetlinkException {
        for (IpSet set : existing) {
            int expected = sizes.getOrDefault(set, 0);
            int size = writing || (expected == 0 && !emptyOnesToo)
                    ? expected
                    : kernel.size(set).orElse(expected);
            if (size != expected) {
                return Optional.of("the IP set " + set.name() + " had " + size + " entries, not " + expected);
            }
        }
        return Optional.empty();
    }

    /** Describes the first of these that a set should hold and does not. */
    Optional<String> findMissing(Collection<ProxySetEntry> suspects) throws NetlinkException {
        for (ProxySetEntry setEntry : suspects) {
            IpSet place = places.get(setEntry);
            if (place != null && !kernel.contains(new IpSets.Member(place, setEntry.entry()))) {
                return Optional.of("an entry was gone from the IP set " + place.name());
            }
        }
        return Optional.empty();
    }

    void createMissingSets() throws NetlinkException {
        for (IpSet set : sets.values().stream().flatMap(List::stream).toList()) {
            if (existing.add(set)) {
                kernel.create(set);
            }
        }
        kernel.remove(doubles);
        doubles.clear();
    }

    /** Returns the names of those that a rule still uses. */
    List<String> destroySets() throws NetlinkException {
        List<String> inUse = new ArrayList<>();
        for (IpSet set : existing) {
            if (!kernel.destroy(set.name())) {
                inUse.add(set.name());
            }
        }
        return inUse;
    }

    void add(List<ProxySetEntry> wanted) throws NetlinkException {
        List<IpSets.Member> missing = new ArrayList<>();
        for (ProxySetEntry setEntry : wanted) {
            if (!places.containsKey(setEntry)) {
                List<IpSet> choices = requireNonNull(sets.get(setEntry.set()));
                IpSet main = choices.getFirst();
                IpSet place = sizes.getOrDefault(main, 0) < main.capacity() ? main : choices.getLast();
                note(setEntry, place);
                missing.add(new IpSets.Member(place, setEntry.entry()));
            }
        }
        writing = true;
        kernel.add(missing);
        writing = false;
    }

    /** Removes a firewall entry before the source ranges that it admits, the reverse of the order of adding. */
    void remove(List<ProxySetEntry> unwanted) throws NetlinkException {
        List<IpSets.Member> present = new ArrayList<>();
        for (ProxySetEntry setEntry :
                unwanted.stream().sorted(comparing(ProxySetEntry::set)).toList()) {
            IpSet place = places.remove(setEntry);
            if (place != null) {
                sizes.merge(place, -1, Integer::sum);
                present.add(new IpSets.Member(place, setEntry.entry()));
            }
        }
        writing = true;
        kernel.remove(present);
        writing = false;
    }

    private void note(ProxySetEntry setEntry, IpSet place) {
        if (places.putIfAbsent(setEntry, place) == null) {
            sizes.merge(place, 1, Integer::sum);
        } else {
            doubles.add(new IpSets.Member(place, setEntry.entry()));
        }
    }
}
