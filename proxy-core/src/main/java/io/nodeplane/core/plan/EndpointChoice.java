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
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;

/** The endpoints of one Service port, merged from its slices, and the sets that traffic policies choose from them. */
final class EndpointChoice {
    record Candidate(IpPort at, Endpoint endpoint, boolean local, int weight) {
        boolean is(Condition condition) {
            return endpoint.condition() == condition;
        }
    }

    /** While a pod moves between slices it stands in two, and a dead copy must not hide a ready one. */
    private static final Comparator<Candidate> BEST_COPY_FIRST =
            comparing((Candidate copy) -> copy.endpoint().condition()).thenComparing(copy -> !copy.local());

    private final Collection<Candidate> candidates;
    private final Vantage vantage;

    /** Ties between copies go to the earlier slice, so the slices must come in a fixed order. */
    EndpointChoice(Service.Port port, List<Slice> slices, Vantage vantage) {
        Map<IpPort, Candidate> merged = new TreeMap<>();
        for (Slice slice : slices) {
            for (Slice.Port target : slice.ports()) {
                if (slice.family() != vantage.family()
                        || !target.name().equals(port.name())
                        || target.protocol() != port.protocol()) {
                    continue;
                }
                for (Endpoint endpoint : slice.endpoints()) {
                    IpPort at = new IpPort(endpoint.address(), target.number());
                    Candidate copy = new Candidate(
                            at,
                            endpoint,
                            endpoint.nodeName().equals(vantage.nodeName()),
                            slice.weight().value());
                    merged.merge(at, copy, (kept, other) -> BEST_COPY_FIRST.compare(other, kept) < 0 ? other : kept);
                }
            }
        }
        this.candidates = merged.values();
        this.vantage = vantage;
    }

    /** The ready endpoints that the hints allow, or failing any, the draining ones. */
    List<Candidate> cluster() {
        List<Candidate> ready = where(candidate -> candidate.is(Condition.READY));
        if (ready.isEmpty()) {
            return where(candidate -> candidate.is(Condition.DRAINING));
        }
        Optional<List<Candidate>> forThisNode =
                vantage.nodeHints() ? hinted(ready, Endpoint::forNodes, vantage.nodeName()) : Optional.empty();
        return forThisNode
                .or(() -> hinted(ready, Endpoint::forZones, vantage.zone()))
                .orElse(ready);
    }

    /** This node's ready endpoints, or failing any, its draining ones. Hints never apply. */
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

    /** Hints count only when every endpoint has some, and at least one names us. */
    private static Optional<List<Candidate>> hinted(
            List<Candidate> ready, Function<Endpoint, List<String>> hints, String us) {
        List<Candidate> ours = new ArrayList<>();
        for (Candidate candidate : ready) {
            List<String> names = hints.apply(candidate.endpoint());
            if (names.isEmpty()) {
                return Optional.empty();
            }
            if (names.contains(us)) {
                ours.add(candidate);
            }
        }
        return ours.isEmpty() ? Optional.empty() : Optional.of(ours);
    }

    private List<Candidate> where(Predicate<Candidate> test) {
        return candidates.stream().filter(test).toList();
    }
}
