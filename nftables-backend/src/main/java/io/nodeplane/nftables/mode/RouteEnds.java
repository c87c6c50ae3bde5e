package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import io.nodeplane.nftables.rule.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What one route puts behind each frontend that uses it. */
final class RouteEnds {
    /** For {@link Sets#slots}. */
    final Rows.Ends slots;

    /** For {@link Sets#endpoints}. Empty without affinity. */
    final Rows.Ends endpoints;

    RouteEnds(Destinations destinations, Scheduler scheduler, boolean affinity) {
        int address = destinations.getFirst().at().address().family().bits() / 32;
        List<IpAddress> tokens = affinity ? tokensOf(destinations) : List.of();
        endpoints = new Rows.Ends(tokens.size(), 2 * address + 1);
        for (int i = 0, at = 0; i < tokens.size(); i++) {
            at = Words.put(destinations.at(i), endpoints.words, Words.put(tokens.get(i), endpoints.words, at));
        }
        int[] owners = Slots.deal(destinations, scheduler);

        slots = new Rows.Ends(owners.length, 1 + address + (affinity ? 0 : 1));
        for (int slot = 0, at = 0; slot < owners.length; slot++) {
            slots.words[at++] = slot;
            at = affinity
                    ? Words.put(tokens.get(owners[slot]), slots.words, at)
                    : Words.put(destinations.at(owners[slot]), slots.words, at);
        }
    }

    /** A client's entry has room for only an address. That is the endpoint's own, unless an earlier endpoint has it too. */
    private static List<IpAddress> tokensOf(Destinations sorted) {
        List<IpAddress> tokens = new ArrayList<>(sorted.size());
        Set<IpAddress> taken = new HashSet<>();
        for (Destination destination : sorted) {
            IpAddress token = destination.at().address();
            if (!tokens.isEmpty()
                    && sorted.get(tokens.size() - 1).at().address().compareTo(token) == 0) {
                if (taken.isEmpty()) {
                    sorted.forEach(other -> taken.add(other.at().address()));
                }
                long low = token.low() ^ ((long) destination.at().port() << 16);
                while (!taken.add(token)) {
                    token = new IpAddress(token.family(), token.high(), low++ & 0xffffffffL);
                }
            }
            tokens.add(token);
        }
        return tokens;
    }
}
