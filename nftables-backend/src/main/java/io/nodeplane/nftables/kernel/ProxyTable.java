package io.nodeplane.nftables.kernel;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ObjLongConsumer;

/** One family's table in the kernel. It is kube-proxy's, so that either program takes over from the other. Not thread-safe. */
public interface ProxyTable {
    String NAME = "kube-proxy";

    /** The table that a stop leaves beside it, for the time until the next proxy has written its rules. */
    String BRIDGE = "nodeplane-bridge";

    IpFamily family();

    /** False on a kernel without nftables too. */
    boolean exists() throws IOException;

    TableDiff compareWith(Ruleset wanted) throws IOException;

    /** False on a kernel without nftables too. */
    boolean hasChain(String name) throws IOException;

    /**
     * Hands over each element with the packets that it has counted, some perhaps twice. A set that is absent has none.
     * Only the key is read of a map that {@code set} declares without data.
     */
    void forEachElement(NftSet set, ObjLongConsumer<Element> each) throws IOException;

    /** What these sets hold, apart from those that packets fill. The kernel takes quadratic time to list a set. */
    default Set<Element> elementsOf(List<NftSet> sets) throws IOException {
        Set<Element> found = new HashSet<>();
        for (NftSet set : sets) {
            if (set.kind() != NftSet.Kind.DYNAMIC) {
                forEachElement(set, (element, _) -> found.add(element));
            }
        }
        return found;
    }

    Optional<Element> find(Element key) throws IOException;

    /** The elements whose keys are {@code start} and a number, from {@code first} up to the next that is absent. */
    default List<Element> findNumbered(Element start, int first) throws IOException {
        List<Element> found = new ArrayList<>();
        for (Optional<Element> next = find(start.followedBy(first));
                next.isPresent();
                next = find(start.followedBy(first + found.size()))) {
            found.add(next.get());
        }
        return found;
    }

    /** Makes all of the edits at one instant, or none. */
    void commit(List<Edit> edits) throws IOException;

    /**
     * Commits each in turn, until one fails. There must be at least one, and none may be empty. Another thread may ask for the
     * next meanwhile, but not after the return.
     */
    void commitInTurn(Iterator<List<Edit>> transactions) throws IOException;

    /** Throws if the kernel refuses the edits for a new table. Nothing stays, and no packet meets them. */
    void check(List<Edit> edits) throws IOException;

    /** Why {@link #check} fails, if it does. */
    default Optional<String> refusalOf(List<Edit> edits) {
        try {
            check(edits);
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    /** What others have done since the last {@link #watchAfresh}. Until the first, it is not complete. */
    ForeignEdits foreignEdits() throws IOException;

    /** Starts a new record of {@link #foreignEdits}. */
    void watchAfresh() throws IOException;
}
