package io.nodeplane.core.plan;

import java.util.ArrayList;
import java.util.List;

/** What happens to a new connection. */
public sealed interface Route {
    record Balance(List<Destination> destinations) implements Route {
        public Balance {
            if (destinations.isEmpty()) {
                throw new IllegalArgumentException("nothing to balance over");
            }
            // A reordered slice must not look like a change.
            List<Destination> sorted = new ArrayList<>(destinations);
            sorted.sort((first, second) -> first.at().compareTo(second.at()));
            destinations = new PackedDestinations(sorted);
        }
    }

    /** There is no endpoint anywhere, so the client should fail fast. */
    record Reject() implements Route {}

    /** The policy allows only local endpoints and all are remote. Silence lets the client's retry reach another node. */
    record Drop() implements Route {}
}
