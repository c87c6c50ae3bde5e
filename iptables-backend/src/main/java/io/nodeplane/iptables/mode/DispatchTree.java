package io.nodeplane.iptables.mode;

import static java.util.Comparator.comparing;

import io.nodeplane.core.plan.Claim;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * A dispatch chain spread over a shallow tree, so that a packet meets tens of rules and a new frontend rewrites one leaf.
 *
 * <p>A node is a leaf exactly when it holds few frontends or is at the deepest level, so the shape depends on the
 * current frontends alone and never on their history.
 */
final class DispatchTree {
    private static final int LEAF_SIZE = 32;

    private static final Comparator<Claim> ORDER = comparing(Claim::at).thenComparing(Claim::protocol);

    private final Dispatcher dispatcher;
    private final List<Rule> tail;
    private final Node root;
    private final List<ChainId> abandoned = new ArrayList<>();

    /** The rules in {@code tail} always come last in the root chain, whatever the tree's shape. */
    DispatchTree(Dispatcher dispatcher, List<Rule> tail) {
        this.dispatcher = dispatcher;
        this.tail = tail;
        this.root = new Node(dispatcher.root(), 0, List.of());
    }

    /** The chains below the root that hold the frontend or lead to it, as far as the tree has grown. */
    static List<ChainId> branchesTowards(Claim frontend, Dispatcher dispatcher) {
        return IntStream.range(0, Branch.levelsFor(frontend))
                .mapToObj(depth ->
                        dispatcher.branch(Branch.towards(frontend, depth).name()))
                .toList();
    }

    /** The frontend must not be in the tree. */
    void add(Claim frontend, List<Rule> rules) {
        root.add(frontend, rules);
    }

    /** The frontend must be in the tree. */
    void remove(Claim frontend) {
        root.remove(frontend);
    }

    /** Declares what has changed since the last call, leaves first. */
    void declareIn(Transaction transaction) {
        abandoned.forEach(transaction::remove);
        abandoned.clear();
        root.declareIn(transaction);
    }

    private final class Node {
        private final ChainId chain;
        private final int depth;
        private final Rule entrance;
        private final SortedMap<Claim, List<Rule>> frontends = new TreeMap<>(ORDER);
        private final SortedMap<String, Node> children = new TreeMap<>();
        private int size;
        private boolean dirty = true;

        Node(ChainId chain, int depth, List<Match> admits) {
            this.chain = chain;
            this.depth = depth;
            this.entrance = Rule.of(chain.jump(), admits);
        }

        void add(Claim frontend, List<Rule> rules) {
            dirty = true;
            size++;
            frontends.put(frontend, rules);
            if (size > LEAF_SIZE && depth < Branch.levelsFor(frontend)) {
                frontends.forEach((moved, itsRules) -> childFor(moved).add(moved, itsRules));
                frontends.clear();
            }
        }

        void remove(Claim frontend) {
            dirty = true;
            size--;
            if (children.isEmpty()) {
                frontends.remove(frontend);
                return;
            }
            Node child = childFor(frontend);
            child.remove(frontend);
            if (child.size == 0) {
                children.values().remove(child);
                abandoned.add(child.chain);
            }
            if (size <= LEAF_SIZE) {
                absorbChildren();
            }
        }

        void declareIn(Transaction transaction) {
            if (!dirty) {
                return;
            }
            dirty = false;
            List<Rule> rules = new ArrayList<>();
            for (Node child : children.values()) {
                child.declareIn(transaction);
                rules.add(child.entrance);
            }
            frontends.values().forEach(rules::addAll);
            if (depth == 0) {
                rules.addAll(tail);
            }
            transaction.declare(chain.with(rules));
        }

        /** The children are leaves, since none can hold more than this node. */
        private void absorbChildren() {
            for (Node child : children.values()) {
                frontends.putAll(child.frontends);
                abandoned.add(child.chain);
            }
            children.clear();
        }

        private Node childFor(Claim frontend) {
            Branch branch = Branch.towards(frontend, depth);
            return children.computeIfAbsent(
                    branch.name(),
                    name -> new Node(
                            dispatcher.branch(name), depth + 1, branch.admits().get()));
        }
    }
}
