package io.nodeplane.nftables.mode;

import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.TableDiff;
import io.nodeplane.nftables.rule.Ruleset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;

/**
 * The transactions that make a table where there is none, each rendered when it is asked for. The kernel can then
 * take one while the next is rendered.
 *
 * <p>Only the last has chains, so every Service starts to answer at one instant, and a load that is cut short leaves a
 * table that still does nothing.
 */
final class TableLoad implements Iterator<List<Edit>> {
    /** A transaction ends with the Service that brings it to this many elements. */
    static final int ELEMENTS_PER_TRANSACTION = 10_000;

    private final NodePolicy policy;
    private final Iterator<ServicePlan> waiting;
    private final DesiredTable desired;
    private final Set<String> madeSets = new HashSet<>();
    private final int elementsPerTransaction;

    private Ruleset ruleset = Ruleset.EMPTY;
    private boolean finished;

    TableLoad(Sets sets, NodePolicy policy, Collection<ServicePlan> plans) {
        this(sets, policy, plans, ELEMENTS_PER_TRANSACTION);
    }

    private TableLoad(Sets sets, NodePolicy policy, Collection<ServicePlan> plans, int elementsPerTransaction) {
        this.policy = policy;
        this.waiting = plans.iterator();
        this.desired = new DesiredTable(sets);
        this.elementsPerTransaction = elementsPerTransaction;
    }

    /** The whole load as one transaction. */
    static List<Edit> atOnce(Sets sets, NodePolicy policy, Collection<ServicePlan> plans) {
        return new TableLoad(sets, policy, plans, Integer.MAX_VALUE).next();
    }

    @Override
    public boolean hasNext() {
        return !finished;
    }

    @Override
    public List<Edit> next() {
        if (finished) {
            throw new NoSuchElementException();
        }
        Batch batch = new Batch();
        while (waiting.hasNext() && batch.filled() < elementsPerTransaction) {
            desired.put(waiting.next(), (element, _) -> batch.fill(element));
        }
        finished = !waiting.hasNext();
        return finished ? withRules(batch) : withNewSets(batch);
    }

    /** What the table holds after the last transaction. */
    DesiredTable desired() {
        return desired;
    }

    /** Its sets, chains and rules after the last transaction. */
    Ruleset ruleset() {
        return ruleset;
    }

    private List<Edit> withNewSets(Batch batch) {
        List<Edit> edits = new ArrayList<>(List.of(new Edit.AddTable()));
        for (Edit edit : batch.edits()) {
            if (edit instanceof Edit.AddElements added
                    && madeSets.add(added.set().name())) {
                edits.add(new Edit.AddSet(added.set()));
            }
            edits.add(edit);
        }
        return edits;
    }

    private List<Edit> withRules(Batch batch) {
        ruleset = desired.ruleset(policy);
        return batch.edits(TableDiff.absent(ruleset).withIntactSets(madeSets), ruleset);
    }
}
