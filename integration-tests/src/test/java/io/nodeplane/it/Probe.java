package io.nodeplane.it;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Outcome;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Tries one frontend again and again. A packet that comes before its rules is lost, so the first tries give up soon. */
final class Probe {
    private final Host client;
    private final Address target;
    private final Duration mostPatience;
    private Duration patience = Duration.ofMillis(25);

    Probe(Host client, Address target, Duration mostPatience) {
        this.client = client;
        this.target = target;
        this.mostPatience = mostPatience;
    }

    Outcome next() {
        Outcome outcome = client.connect(target, patience);
        if (outcome.equals(Outcome.SILENCE)) {
            patience = Collections.min(List.of(patience.multipliedBy(2), mostPatience));
        }
        return outcome;
    }
}
