package io.nodeplane.core.plan;

import static java.util.Comparator.comparing;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Endpoint.Condition;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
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

    Census census() {
        List<Candidate> ready = where(candidate -> candidate.is(Condition.READY));
        return new Census(
                ready.size(),
                count(ready, Candidate::local),
                new Census.Hints(
                        count(ready, each -> each.endpoint().forNodes().isEmpty()), count(ready, this::isForThisNode)),
                new Census.Hints(
                        count(ready, each -> each.endpoint().forZones().isEmpty()), count(ready, this::isForThisZone)));
    }

    /** What the policy uses of these endpoints. The census is of all the port's, of which these may be a part. */
    List<Candidate> chosen(TrafficPolicy policy, Census census) {
        return policy == TrafficPolicy.LOCAL
                ? where(candidate -> candidate.local() && follows(census.localRule(), candidate))
                : where(candidate -> follows(census.clusterRule(), candidate));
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

    private boolean follows(Census.Rule rule, Candidate candidate) {
        return switch (rule) {
            case READY -> candidate.is(Condition.READY);
            case HINTED_FOR_THIS_NODE -> candidate.is(Condition.READY) && isForThisNode(candidate);
            case HINTED_FOR_THIS_ZONE -> candidate.is(Condition.READY) && isForThisZone(candidate);
            case DRAINING -> candidate.is(Condition.DRAINING);
        };
    }

    private boolean isForThisNode(Candidate candidate) {
        List<String> nodes = candidate.endpoint().forNodes();
        return topology.nodeHints() && !nodes.isEmpty() && nodes.stream().anyMatch(topology::isHere);
    }

    private boolean isForThisZone(Candidate candidate) {
        return candidate.endpoint().forZones().contains(topology.zone());
    }

    private Candidate betterCopy(Candidate kept, Candidate other) {
        boolean replace = BEST_COPY_FIRST.compare(other, kept) < 0;
        passedOver.add(replace ? kept : other);
        return replace ? other : kept;
    }

    private List<Candidate> where(Predicate<Candidate> test) {
        List<Candidate> passed = new ArrayList<>();
        for (Candidate candidate : candidates) {
            if (test.test(candidate)) {
                passed.add(candidate);
            }
        }
        return passed;
    }

    private static int count(List<Candidate> candidates, Predicate<Candidate> test) {
        int count = 0;
        for (Candidate candidate : candidates) {
            count += test.test(candidate) ? 1 : 0;
        }
        return count;
    }
}
