package io.nodeplane.nftables.mode;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The chains that pick an endpoint, and translate to it.
 *
 * <p><b>Drawing a slot.</b> A rule's modulus is a constant, so frontends share a pool for each power of two. A draw that
 * meets an empty slot is repeated, which keeps the spread even. More than half of the slots are filled, so the last draw
 * takes the lower half, and cannot miss.
 *
 * <p><b>Affinity</b> takes two lookups in a row, from client to token and from token to endpoint, because the endpoint may
 * have gone. A rule cannot feed one lookup into the next, and the marks belong to other programs. So the token travels in
 * the packet's destination address, which the translation overwrites anyway.
 */
final class BalancerChains {
    /** Fewer than one connection in a thousand gets past these to the last draw. */
    private static final int DRAWS = 10;

    private final Layout layout;
    private final IpFamily family;
    private final Sets sets;
    private final Balancer plain;
    private final Scope scope;

    BalancerChains(Layout layout, Balancer plain) {
        this.layout = layout;
        this.family = layout.family;
        this.sets = layout.sets;
        this.plain = plain;
        this.scope = plain.scope();
    }

    /** Returns the chain to enter. */
    String declare() {
        NftSet slots = layout.use(sets.slots(plain));
        List<Statement> rules = picks(plain, slot -> Statement.dnat(family, slot, slots));
        Balancer sticky = plain.withAffinity();
        List<Group.Timeout> timeouts = layout.groups(Group.Timeout.class)
                .filter(timeout -> timeout.balancer().equals(sticky))
                .sorted(comparingInt(Group.Timeout::seconds))
                .toList();
        if (!timeouts.isEmpty()) {
            rules.add(Statement.goTo(withAffinity(sticky, timeouts)));
        }
        return layout.chain(plain.toString(), rules);
    }

    private String withAffinity(Balancer balancer, List<Group.Timeout> timeouts) {
        NftSet clients = layout.use(sets.clients(scope));
        NftSet slots = layout.use(sets.slots(balancer));
        Selector client = sets.client(scope);
        Selector token = Selector.destination(family);
        Selector frontend = scope.originalKey(family);
        String remember = layout.chain(
                balancer + "-remember",
                timeouts.stream()
                        .map(timeout -> layout.in(frontend, sets.of(timeout))
                                .then(Statement.update(clients, client, token, timeout.seconds()))
                                .then(Statement.RETURN))
                        .toList());
        Statement send = Statement.jump(layout.chain(
                balancer + "-send",
                List.of(
                        Statement.jump(remember),
                        Statement.dnat(family, frontend.then(token), layout.use(sets.endpoints(balancer))),
                        // The endpoint has gone, so the client must draw again.
                        Statement.delete(clients, client, token),
                        Statement.setDestination(family, Selector.originalDestination(family)))));
        List<Statement> rules = picks(
                balancer, slot -> Statement.setDestination(family, slot, slots).then(send));
        rules.addFirst(Statement.setDestination(family, client, clients).then(send));
        return layout.chain(balancer.toString(), rules);
    }

    /** {@code use} makes the rule that acts on a frontend and a slot. */
    private List<Statement> picks(Balancer balancer, Function<Selector, Statement> use) {
        Selector frontend = scope.key(family);
        List<Statement> rules = new ArrayList<>();
        layout.groups(Group.Pool.class)
                .filter(pool -> pool.balancer().equals(balancer))
                .sorted(comparing(Group.Pool::scheduler).thenComparingInt(Group.Pool::modulus))
                .forEach(pool -> {
                    String chain = layout.chain(
                            balancer + "-pick-" + pool.scheduler() + "-" + pool.modulus(),
                            draws(pool)
                                    .map(slot -> use.apply(frontend.then(slot)))
                                    .toList());
                    rules.add(layout.in(frontend, sets.of(pool)).then(Statement.jump(chain)));
                });
        // For a frontend with one slot, and for a packet that is here while a commit moves its frontend to another
        // pool.
        rules.add(use.apply(frontend.then(Selector.random(1))));
        return rules;
    }

    private Stream<Selector> draws(Group.Pool pool) {
        Selector draw = pool.scheduler().draw(family, pool.modulus());
        return pool.scheduler() != Scheduler.RANDOM || pool.modulus() == 2
                ? Stream.of(draw)
                : Stream.concat(
                        Collections.nCopies(DRAWS, draw).stream(), Stream.of(Selector.random(pool.modulus() / 2)));
    }
}
