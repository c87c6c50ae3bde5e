package io.nodeplane.nftables.mode;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.partitioningBy;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.ForeignEdits;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.kernel.TableDiff;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import io.nodeplane.nftables.rule.Statement;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A table that refuses what the kernel refuses, and takes a transaction whole or not at all. */
final class ModelTable implements ProxyTable {
    private static final Pattern REFERENCE = Pattern.compile("(@|jump |goto )([\\w-]+)");

    Predicate<Edit> refused = _ -> false;

    /** Another program makes this edit once, unheard. */
    Optional<Edit> betweenTransactions = Optional.empty();

    int dumps;
    final List<List<Edit>> commits = new ArrayList<>();

    private final IpFamily family;
    private State state = new State();
    private ForeignEdits foreign = new ForeignEdits(false);

    ModelTable(IpFamily family) {
        this.family = family;
    }

    private static final class State {
        boolean exists;
        final Map<String, NftSet> sets = new HashMap<>();
        final Map<String, List<String>> chains = new HashMap<>();
        final Map<Element, Element> elements = new HashMap<>();

        State copy() {
            State copy = new State();
            copy.exists = exists;
            copy.sets.putAll(sets);
            chains.forEach((name, rules) -> copy.chains.put(name, new ArrayList<>(rules)));
            copy.elements.putAll(elements);
            return copy;
        }
    }

    List<String> listing() {
        return Stream.of(
                        state.sets.values().stream().map(set -> set.name() + " " + set.definition()),
                        state.chains.entrySet().stream().map(Object::toString),
                        state.elements.values().stream()
                                .map(element -> element.set().name() + ": " + element))
                .flatMap(lines -> lines)
                .sorted()
                .toList();
    }

    List<Element> elements() {
        return state.elements.values().stream()
                .sorted(comparing(element -> element.set().name() + element))
                .toList();
    }

    /** Another program makes the edit, and the monitor hears of it. */
    void editAsAnother(Edit edit) throws NetlinkException {
        apply(edit, state);
        foreign.edited("made an edit");
        switch (edit) {
            case Edit.DeleteElements deleted -> deleted.elements().forEach(this::report);
            case Edit.AddElements added -> added.elements().forEach(this::report);
            case Edit.FlushRules() -> {}
            default -> foreign.lostTrack();
        }
    }

    /** Another program makes the edit, and the notification is lost. */
    void editUnheard(Edit edit) throws NetlinkException {
        apply(edit, state);
        foreign.lostTrack();
    }

    @Override
    public IpFamily family() {
        return family;
    }

    @Override
    public boolean exists() {
        return state.exists;
    }

    @Override
    public TableDiff compareWith(Ruleset wanted) {
        if (!state.exists) {
            return TableDiff.absent(wanted);
        }
        Map<Boolean, Set<String>> sets = state.sets.values().stream()
                .collect(partitioningBy(wanted.sets()::contains, mapping(NftSet::name, toSet())));
        Set<String> names = wanted.chains().stream().map(NftChain::name).collect(toSet());
        Map<Boolean, Set<String>> chains =
                state.chains.keySet().stream().collect(partitioningBy(names::contains, toSet()));
        Set<String> rewritten = wanted.chains().stream()
                .filter(chain ->
                        !chain.rules().stream().map(Statement::text).toList().equals(state.chains.get(chain.name())))
                .map(NftChain::name)
                .collect(toSet());
        return new TableDiff(
                TableDiff.Presence.PRESENT,
                sets.get(true),
                sets.get(false),
                chains.get(true),
                chains.get(false),
                rewritten);
    }

    @Override
    public boolean hasChain(String name) {
        return state.chains.containsKey(name);
    }

    @Override
    public void forEachElement(NftSet set, ObjLongConsumer<Element> each) {
        dumps++;
        state.elements.values().stream()
                .filter(element -> element.set().name().equals(set.name()))
                .forEach(element -> each.accept(element, 0));
    }

    @Override
    public Optional<Element> find(Element key) {
        return Optional.ofNullable(state.elements.get(key));
    }

    @Override
    public void commit(List<Edit> edits) throws NetlinkException {
        state = applied(edits, state.copy());
        if (!edits.isEmpty()) {
            commits.add(edits);
        }
    }

    @Override
    public void commitInTurn(Iterator<List<Edit>> transactions) throws NetlinkException {
        while (transactions.hasNext()) {
            commit(transactions.next());
            if (betweenTransactions.isPresent()) {
                editUnheard(betweenTransactions.get());
                betweenTransactions = Optional.empty();
            }
        }
    }

    @Override
    public void check(List<Edit> edits) throws NetlinkException {
        applied(edits, new State());
    }

    @Override
    public ForeignEdits foreignEdits() {
        return foreign;
    }

    @Override
    public void watchAfresh() {
        foreign = new ForeignEdits(true);
    }

    private void report(Element element) {
        int[] words = element.key().words();
        ByteBuffer key = ByteBuffer.allocate(4 * words.length);
        for (FieldType type : element.set().key()) {
            for (int i = 0; i < type.words(); i++) {
                key.putInt(type.encode(words[key.position() / 4]));
            }
        }
        foreign.touched(new ForeignEdits.RawKey(element.set().name(), key.flip()));
    }

    private State applied(List<Edit> edits, State next) throws NetlinkException {
        for (Edit edit : edits) {
            require(!refused.test(edit), Errno.ENOENT, edit);
            apply(edit, next);
        }
        return next;
    }

    private static void apply(Edit edit, State next) throws NetlinkException {
        require(next.exists || edit instanceof Edit.AddTable, Errno.ENOENT, edit);
        switch (edit) {
            case Edit.AddTable() -> next.exists = true;
            case Edit.DeleteTable() -> {
                next.exists = false;
                Stream.of(next.sets, next.chains, next.elements).forEach(Map::clear);
            }
            case Edit.FlushRules() -> next.chains.values().forEach(List::clear);
            case Edit.AddSet(NftSet set) -> require(next.sets.put(set.name(), set) == null, Errno.EEXIST, edit);
            case Edit.DeleteSet(String name) -> {
                require(next.sets.remove(name) != null && !isUsed("@" + name, next), Errno.EBUSY, edit);
                next.elements.keySet().removeIf(key -> key.set().name().equals(name));
            }
            case Edit.AddChain(NftChain chain) ->
                require(next.chains.put(chain.name(), new ArrayList<>()) == null, Errno.EEXIST, edit);
            case Edit.DeleteChain(String name) ->
                require(next.chains.remove(name) != null && !isUsed(" " + name, next), Errno.EBUSY, edit);
            case Edit.AddRule(String chain, Statement rule) -> {
                for (MatchResult use : REFERENCE.matcher(rule.text()).results().toList()) {
                    require(
                            (use.group(1).equals("@") ? next.sets : next.chains).containsKey(use.group(2)),
                            Errno.ENOENT,
                            edit);
                }
                next.chains.get(chain).add(rule.text());
            }
            case Edit.AddElements(NftSet set, List<Element> elements) -> {
                require(set.equals(next.sets.get(set.name())), Errno.ENOENT, set);
                for (Element element : elements) {
                    require(
                            element.words().length == FieldType.wordsOf(set.key()) + FieldType.wordsOf(set.data()),
                            Errno.EINVAL,
                            set);
                    require(
                            next.elements
                                    .computeIfAbsent(element.key(), _ -> element)
                                    .equals(element),
                            Errno.EEXIST,
                            element);
                }
            }
            case Edit.DeleteElements(NftSet _, List<Element> elements) -> {
                for (Element element : elements) {
                    require(next.elements.remove(element.key()) != null, Errno.ENOENT, element);
                }
            }
        }
    }

    private static boolean isUsed(String reference, State state) {
        return state.chains.values().stream()
                .flatMap(List::stream)
                .anyMatch(rule -> (rule + " ").contains(reference + " "));
    }

    private static void require(boolean holds, int errno, Object what) throws NetlinkException {
        if (!holds) {
            throw new NetlinkException("apply " + what, errno, "");
        }
    }
}
