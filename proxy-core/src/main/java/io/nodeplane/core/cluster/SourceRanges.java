package io.nodeplane.core.cluster;

import io.nodeplane.core.net.Cidr;
import java.util.List;

/** Who may reach a load balancer's address. */
public sealed interface SourceRanges {
    SourceRanges ANYONE = new Anyone();

    record Anyone() implements SourceRanges {}

    /** With an empty list, no source is admitted. */
    record Only(List<Cidr> ranges) implements SourceRanges {
        public Only {
            ranges = ranges.stream().distinct().toList();
        }
    }
}
