package io.nodeplane.nftables.kernel;

import static java.util.stream.Collectors.toMap;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.Errno;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Ruleset;
import io.nodeplane.nftables.rule.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;

/**
 * The real table.
 *
 * <p>The kernel marks a dump as interrupted when anything is committed meanwhile, in any table, so that mark is
 * ignored. Only an edit of this table can spoil a dump of it, and the monitor reports those.
 */
public final class NetlinkTable implements ProxyTable, AutoCloseable {
    private static final String CHECKED_TABLE = "nodeplane-check";
    private static final int NFTA_CHAIN_FLAGS = 10;
    private static final int NFT_CHAIN_BINDING = 4;

    private final Netlink netlink;
    private final TableMonitor monitor;
    private final Messages messages;

    public NetlinkTable(IpFamily family, Netlink netlink, TableMonitor monitor) {
        this(new Messages(family, NAME), netlink, monitor);
    }

    private NetlinkTable(Messages messages, Netlink netlink, TableMonitor monitor) {
        this.netlink = netlink;
        this.monitor = monitor;
        this.messages = messages;
    }

    /** The family's {@link #BRIDGE}, with a socket of its own. */
    public static NetlinkTable bridge(IpFamily family, TableMonitor monitor) {
        return new NetlinkTable(new Messages(family, BRIDGE), new Netlink(Netlink.NETLINK_NETFILTER), monitor);
    }

    /** For a caller that does not ask about others' edits. It opens its socket on first use. */
    public static NetlinkTable unwatched(IpFamily family) {
        return new NetlinkTable(family, new Netlink(Netlink.NETLINK_NETFILTER), TableMonitor.disabled());
    }

    @Override
    public IpFamily family() {
        return messages.family();
    }

    @Override
    public boolean exists() throws NetlinkException {
        return flags().isPresent();
    }

    public void removeIfExists() throws NetlinkException {
        if (exists()) {
            commit(Edit.removeTable());
        }
    }

    @Override
    public TableDiff compareWith(Ruleset wanted) throws NetlinkException {
        Optional<Integer> flags = flags();
        if (flags.isEmpty()) {
            return TableDiff.absent(wanted);
        }
        TableDiff diff = new TableDiff(
                flags.get() == 0 ? TableDiff.Presence.PRESENT : TableDiff.Presence.FLAGGED,
                new HashSet<>(),
                new HashSet<>(),
                new HashSet<>(),
                new HashSet<>(),
                new HashSet<>());
        compareSets(wanted, diff);
        compareChains(wanted, diff);
        for (NftChain chain : wanted.chains()) {
            if (!diff.intactChains().contains(chain.name()) || !holdsItsRules(chain)) {
                diff.rewrittenChains().add(chain.name());
            }
        }
        return diff;
    }

    @Override
    public boolean hasChain(String name) throws NetlinkException {
        Request request = messages.request("look for the chain " + name + " in", Messages.NFT_MSG_GETCHAIN, 0)
                .string(Messages.NFTA_CHAIN_NAME, name);
        return getIfAny(request, _ -> Optional.of(name)).isPresent();
    }

    @Override
    public void forEachElement(NftSet set, ObjLongConsumer<Element> each) throws NetlinkException {
        dump(messages.elements("list the", Messages.NFT_MSG_GETSETELEM, 0, set, List.of()), reply -> {
            for (Attributes item : ElementCodec.listedIn(Messages.attributesOf(reply))) {
                long packets = ElementCodec.packets(set, item);
                ElementCodec.read(set, item).ifPresent(element -> each.accept(element, packets));
            }
        });
    }

    @Override
    public Optional<Element> find(Element key) throws NetlinkException {
        return getIfAny(messages.elements("read", Messages.NFT_MSG_GETSETELEM, 0, key.set(), List.of(key)), reply -> {
            List<Attributes> items = ElementCodec.listedIn(Messages.attributesOf(reply));
            return items.isEmpty() ? Optional.empty() : ElementCodec.read(key.set(), items.getFirst());
        });
    }

    @Override
    public void commit(List<Edit> edits) throws NetlinkException {
        int elements = 0;
        for (Edit edit : edits) {
            elements += switch (edit) {
                case Edit.AddElements added -> added.elements().size();
                case Edit.DeleteElements deleted -> deleted.elements().size();
                default -> 1;
            };
        }
        monitor.runOwnCommit(elements, () -> {
            send(messages.of(edits));
            return netlink.port();
        });
    }

    @Override
    public void commitInTurn(Iterator<List<Edit>> transactions) throws NetlinkException {
        List<Edit> first = transactions.next();
        if (!transactions.hasNext()) {
            commit(first);
            return;
        }
        Supplier<List<Request>> encodeNext =
                () -> transactions.hasNext() ? messages.of(transactions.next()) : List.of();
        monitor.runUnheard(() -> {
            int commits = 0;
            try (ExecutorService ahead = Executors.newSingleThreadExecutor(
                    Thread.ofPlatform().daemon().name("nftables-render").factory())) {
                for (List<Request> requests = messages.of(first); !requests.isEmpty(); commits++) {
                    CompletableFuture<List<Request>> next = CompletableFuture.supplyAsync(encodeNext, ahead);
                    send(requests);
                    requests = next.join();
                }
            }
            return commits;
        });
    }

    @Override
    public void check(List<Edit> edits) throws NetlinkException {
        netlink.check(Messages.NFNL_SUBSYS_NFTABLES, new Messages(family(), CHECKED_TABLE).of(edits));
    }

    @Override
    public ForeignEdits foreignEdits() throws NetlinkException {
        return monitor.editsOf(family());
    }

    @Override
    public void watchAfresh() throws NetlinkException {
        monitor.watchAfresh(family());
    }

    @Override
    public void close() {
        netlink.close();
    }

    private void send(List<Request> transaction) throws NetlinkException {
        try {
            netlink.commit(Messages.NFNL_SUBSYS_NFTABLES, transaction);
        } catch (NetlinkException e) {
            throw e.errno() == Errno.EMSGSIZE
                    ? new NetlinkException(
                            "send the nftables transaction",
                            e.errno(),
                            "a user namespace may not enlarge its socket; raise net.core.wmem_max on the host")
                    : e;
        }
    }

    private Optional<Integer> flags() throws NetlinkException {
        return getIfAny(
                messages.request("look for", Messages.NFT_MSG_GETTABLE, 0),
                reply -> Optional.of(Messages.attributesOf(reply).be32(Messages.NFTA_TABLE_FLAGS)));
    }

    private void compareSets(Ruleset wanted, TableDiff diff) throws NetlinkException {
        Map<String, NftSet> byName = wanted.sets().stream().collect(toMap(NftSet::name, set -> set));
        dump(messages.request("list the sets of", Messages.NFT_MSG_GETSET, 0), reply -> {
            Attributes dumped = Messages.attributesOf(reply);
            String name = dumped.string(Messages.NFTA_SET_NAME);
            NftSet set = byName.get(name);
            if (set != null && SetCodec.isAsDeclared(set, dumped)) {
                diff.intactSets().add(name);
            } else if (!SetCodec.isAnonymous(dumped)) {
                diff.otherSets().add(name);
            }
        });
    }

    /** The kernel lists the chains of all the family's tables, whichever is asked for. */
    private void compareChains(Ruleset wanted, TableDiff diff) throws NetlinkException {
        Map<String, NftChain> byName = wanted.chains().stream().collect(toMap(NftChain::name, chain -> chain));
        dump(messages.request("list the chains of", Messages.NFT_MSG_GETCHAIN, 0), reply -> {
            Attributes dumped = Messages.attributesOf(reply);
            boolean partOfARule =
                    dumped.has(NFTA_CHAIN_FLAGS) && (dumped.be32(NFTA_CHAIN_FLAGS) & NFT_CHAIN_BINDING) != 0;
            if (dumped.string(Messages.NFTA_TABLE_NAME).equals(messages.table()) && !partOfARule) {
                String name = dumped.string(Messages.NFTA_CHAIN_NAME);
                NftChain chain = byName.get(name);
                boolean intact = chain != null
                        && chain.hook().isPresent() == dumped.has(Messages.NFTA_CHAIN_HOOK)
                        && includes(dumped, messages.addChain(chain));
                (intact ? diff.intactChains() : diff.otherChains()).add(name);
            }
        });
    }

    private boolean holdsItsRules(NftChain chain) throws NetlinkException {
        Iterator<Statement> wanted = chain.rules().iterator();
        List<Boolean> matches = new ArrayList<>();
        dump(
                messages.request("list the rules of", Messages.NFT_MSG_GETRULE, 0)
                        .string(Messages.NFTA_RULE_CHAIN, chain.name()),
                reply -> matches.add(wanted.hasNext()
                        && includes(Messages.attributesOf(reply), messages.addRule(chain.name(), wanted.next()))));
        return !wanted.hasNext() && !matches.contains(false);
    }

    private static boolean includes(Attributes dumped, Request wanted) throws NetlinkException {
        return dumped.include(wanted.attributesAfter(Messages.NFGENMSG_SIZE));
    }

    private void dump(Request request, Reply.Handler handler) throws NetlinkException {
        var _ = netlink.stream(request.tolerating(Errno.ENOENT), handler);
    }

    /** These are the errors by which a kernel, with or without nftables, says that there is no such object. */
    private <T> Optional<T> getIfAny(Request request, Reply.Decoder<T> decoder) throws NetlinkException {
        return netlink.get(
                request.tolerating(Errno.ENOENT, Errno.EINVAL, Errno.EOPNOTSUPP, Errno.EAFNOSUPPORT), decoder);
    }
}
