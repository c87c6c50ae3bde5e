package io.nodeplane.core.plan;

import static java.util.Comparator.comparing;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Endpoint.Condition;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpPort;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/** The endpoints of one Service port, merged from its slices, and the sets that traffic policies choose from them. */
final class EndpointChoice {
    record Candidate(IpPort at, Endpoint endpoint, boolean local, Slice slice) {
        int weight() {
            return slice.weight().value();
        }

        boolean is(Condition condition) {
            return endpoint.condition() == condition;
        }
    }

    /** A pod that moves between slices is briefly in both, and an unready copy must not hide a ready one. */
    private static final Comparator<Candidate> BEST_COPY_FIRST =
            comparing((Candidate copy) -> copy.endpoint().condition()).thenComparing(copy -> !copy.local());

    private final List<Candidate> candidates;
    private final List<Candidate> passedOver = new ArrayList<>();
    private final NodeTopology topology;

    /** Ties between copies go to the earlier slice, so the slices must come in a fixed order. */
    EndpointChoice(Service.Port port, List<Slice> slices, NodeTopology topology) {
        List<Candidate> copies = new ArrayList<>();
        for (Slice slice : slices) {
            for (Slice.Port target : slice.ports()) {
                if (slice.family() != topology.family() || !target.serves(port)) {
                    continue;
                }
                for (Endpoint endpoint : slice.endpoints()) {
                    IpPort at = new IpPort(endpoint.address(), target.number());
                    copies.add(new Candidate(at, endpoint, topology.isHere(endpoint.nodeName()), slice));
                }
            }
        }
        copies.sort((first, second) -> first.at().compareTo(second.at()));
        this.candidates = new ArrayList<>(copies.size());
        for (Candidate copy : copies) {
            boolean again = !candidates.isEmpty() && candidates.getLast().at().compareTo(copy.at()) == 0;
            candidates.add(again ? betterCopy(candidates.removeLast(), copy) : copy);
        }
        this.topology = topology;
    }

    /** The ready endpoints that the topology hints allow or, if there are none, the draining ones. */
    List<Candidate> cluster() {
        List<Candidate> ready = ready();
        return ready.isEmpty()
                ? where(candidate -> candidate.is(Condition.DRAINING))
                : byNodeHints().or(this::byZoneHints).orElse(ready);
    }

    Optional<List<Candidate>> byNodeHints() {
        return topology.nodeHints() ? hinted(Endpoint::forNodes, topology::isHere) : Optional.empty();
    }

    Optional<List<Candidate>> byZoneHints() {
        return hinted(Endpoint::forZones, topology.zone()::equals);
    }

    /** This node's ready endpoints or, if there are none, its draining ones. Topology hints never apply. */
    List<Candidate> local() {
        List<Candidate> ready = localReady();
        return ready.isEmpty() ? where(candidate -> candidate.local() && candidate.is(Condition.DRAINING)) : ready;
    }

    List<Candidate> localReady() {
        return where(candidate -> candidate.local() && candidate.is(Condition.READY));
    }

    List<Candidate> serving() {
        return where(candidate -> !candidate.is(Condition.DEAD));
    }

    Collection<Candidate> all() {
        return candidates;
    }

    /** Duplicate entries for an address and port that lost to a better copy. */
    List<Candidate> passedOverCopies() {
        return passedOver;
    }

    private List<Candidate> ready() {
        return where(candidate -> candidate.is(Condition.READY));
    }

    private Candidate betterCopy(Candidate kept, Candidate other) {
        boolean replace = BEST_COPY_FIRST.compare(other, kept) < 0;
        passedOver.add(replace ? kept : other);
        return replace ? other : kept;
    }

    /** Hints apply only if every ready endpoint has some, and at least one names this node or its zone. */
    private Optional<List<Candidate>> hinted(Function<Endpoint, List<String>> hints, Predicate<String> isOurs) {
        List<Candidate> ours = new ArrayList<>();
        for (Candidate candidate : candidates) {
            if (!candidate.is(Condition.READY)) {
                continue;
            }
            List<String> names = hints.apply(candidate.endpoint());
            if (names.isEmpty()) {
                return Optional.empty();
            }
            if (names.stream().anyMatch(isOurs)) {
                ours.add(candidate);
            }
        }
        return ours.isEmpty() ? Optional.empty() : Optional.of(ours);
    }

    private List<Candidate> where(Predicate<Candidate> test) {
        return candidates.stream().filter(test).toList();
    }
}
