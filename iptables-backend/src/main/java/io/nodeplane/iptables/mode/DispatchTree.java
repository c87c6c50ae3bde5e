package io.nodeplane.iptables.mode;

import static java.util.Comparator.comparing;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * A dispatch chain spread over a shallow tree, so that a packet meets tens of rules and a new frontend rewrites one leaf.
 *
 * <p>Addresses branch on their lowest bits, four more at each level, because allocators vary those most. Node ports
 * branch on ranges. A node is a leaf exactly when it holds few frontends or is at the deepest level, so the shape
 * depends on the current frontends alone and never on their history.
 */
final class DispatchTree {
    private static final int LEAF_SIZE = 32;

    /** nftables allows 16 nested jumps, and a Service's own chains take up to five of them. */
    private static final int ADDRESS_LEVELS = 4;

    private static final int PORT_LEVELS = 2;
    private static final Comparator<Claim> ORDER = comparing(Claim::at).thenComparing(Claim::protocol);

    private final Dispatcher dispatcher;
    private final List<Rule> tail;
    private final Node root;
    private final List<ChainId> abandoned = new ArrayList<>();

    /** The tail's rules end the root chain, whatever its shape. */
    DispatchTree(Dispatcher dispatcher, List<Rule> tail) {
        this.dispatcher = dispatcher;
        this.tail = tail;
        this.root = new Node(dispatcher.root(), 0, List.of());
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
            if (size > LEAF_SIZE && depth < (isNodePort(frontend) ? PORT_LEVELS : ADDRESS_LEVELS)) {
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
            return isNodePort(frontend)
                    ? portChild(frontend.protocol(), frontend.at().port())
                    : addressChild(frontend.at().address());
        }

        private Node portChild(Protocol protocol, int port) {
            int width = depth == 0 ? 256 : 16;
            int first = port - port % width;
            int last = first + width - 1;
            return child(
                    protocol + "-" + first + "-" + last,
                    () -> List.of(Match.protocol(protocol), Match.ports(protocol, first, last)));
        }

        /** The top bit is in the mask only because iptables-nft 1.8.7 misreads a mask that starts with a zero byte. */
        private Node addressChild(IpAddress address) {
            int digits = depth + 1;
            long lowBits = (1L << (4 * digits)) - 1;
            IpAddress mask = address.family() == IpFamily.IPV4
                    ? new IpAddress(IpFamily.IPV4, 0, (1L << 31) | lowBits)
                    : new IpAddress(IpFamily.IPV6, Long.MIN_VALUE, lowBits);
            IpAddress bits = address.and(mask);
            boolean topBit = bits.high() != 0 || bits.low() > lowBits;
            String name = (topBit ? "AT-1-" : "AT-0-")
                    + HexFormat.of().withUpperCase().toHexDigits(bits.low(), digits);
            return child(name, () -> List.of(Match.destinationBits(bits, mask)));
        }

        private Node child(String name, Supplier<List<Match>> admits) {
            return children.computeIfAbsent(name, _ -> new Node(dispatcher.branch(name), depth + 1, admits.get()));
        }
    }

    private static boolean isNodePort(Claim frontend) {
        return frontend.at().address().isWildcard();
    }
}
