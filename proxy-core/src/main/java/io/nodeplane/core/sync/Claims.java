package io.nodeplane.core.sync;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.plan.Claim;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Which Services ask for each address and port. */
final class Claims {
    private final Map<Claim, List<Service>> claimants = new HashMap<>();

    /** How many claims more than one Service makes. Nearly always zero, and then planning skips the conflict check. */
    private int contested;

    /** Adds the Service's claims, and names every Service that shares one. */
    void add(Service service, Consumer<ObjectName> rivals) {
        for (Claim claim : Claim.allOf(service)) {
            List<Service> others = claimants.computeIfAbsent(claim, _ -> new ArrayList<>(1));
            others.forEach(rival -> rivals.accept(rival.name()));
            others.add(service);
            if (others.size() == 2) {
                contested++;
            }
        }
    }

    /** Withdraws the Service's claims, and names every Service that shared one. */
    void remove(Service service, Consumer<ObjectName> rivals) {
        for (Claim claim : Claim.allOf(service)) {
            List<Service> others = requireNonNull(claimants.get(claim));
            others.remove(service);
            others.forEach(rival -> rivals.accept(rival.name()));
            if (others.isEmpty()) {
                claimants.remove(claim);
            } else if (others.size() == 1) {
                contested--;
            }
        }
    }

    /** The claims that the Service has lost, each with its winner. */
    Map<Claim, ObjectName> lostBy(Service service) {
        if (contested == 0) {
            return Map.of();
        }
        Map<Claim, ObjectName> lost = new LinkedHashMap<>();
        for (Claim claim : Claim.allOf(service)) {
            ObjectName winner =
                    claim.winnerOf(requireNonNull(claimants.get(claim))).name();
            if (!winner.equals(service.name())) {
                lost.put(claim, winner);
            }
        }
        return lost;
    }
}
