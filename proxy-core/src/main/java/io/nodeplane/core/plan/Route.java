package io.nodeplane.core.plan;

import java.util.List;

/** What happens to a new connection. */
public sealed interface Route {
    /** Where it may go. There are none unless it is balanced. */
    default Destinations destinations() {
        return Destinations.NONE;
    }

    record Balance(Destinations destinations) implements Route {
        public Balance {
            if (destinations.isEmpty()) {
                throw new IllegalArgumentException("nothing to balance over");
            }
        }

        public Balance(List<Destination> destinations) {
            this(Destinations.of(destinations));
        }
    }

    /** There is no endpoint anywhere, so the client should fail fast. */
    record Reject() implements Route {}

    /** The policy allows only local endpoints and all are remote. Silence lets the client's retry reach another node. */
    record Drop() implements Route {}
}
