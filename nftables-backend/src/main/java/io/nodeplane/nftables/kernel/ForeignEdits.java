package io.nodeplane.nftables.kernel;

import static java.util.stream.Collectors.toMap;

import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What other programs have done to the table, as the kernel has reported it. */
public final class ForeignEdits {
    /** Past this, reading the whole table is quicker than asking for each key. */
    private static final int MOST_KEYS = 20_000;

    /** A key as the kernel has it. Only a set's declaration tells what it means. */
    public record RawKey(String set, ByteBuffer bytes) {}

    private final Set<RawKey> keys = new HashSet<>();
    private Optional<String> first = Optional.empty();
    private boolean complete;

    /** Starts with nothing done. Unless {@code complete}, anything may have been done before. */
    public ForeignEdits(boolean complete) {
        this.complete = complete;
    }

    /** The first edit, in words. */
    public Optional<String> first() {
        return first;
    }

    /** Whether every element that may have changed is among the {@link #keysIn keys}. */
    public boolean isComplete() {
        return complete;
    }

    public Set<Element> keysIn(List<NftSet> declared) {
        Map<String, NftSet> sets = declared.stream().collect(toMap(NftSet::name, set -> set));
        Set<Element> known = new HashSet<>();
        for (RawKey key : keys) {
            NftSet set = sets.get(key.set());
            if (set != null && key.bytes().limit() == 4 * FieldType.wordsOf(set.key())) {
                known.add(new Element(set, ElementCodec.words(set.key(), key.bytes())));
            }
        }
        return known;
    }

    public void edited(String how) {
        first = first.or(() -> Optional.of("another program " + how));
    }

    public void touched(RawKey key) {
        if (complete && keys.add(key) && keys.size() > MOST_KEYS) {
            lostTrack();
        }
    }

    public void lostTrack() {
        complete = false;
        keys.clear();
    }
}
