package io.nodeplane.core.plan;

import io.nodeplane.core.net.IpAddress;
import java.util.List;

/** The addresses of one family on which node ports and health-check ports answer. */
public sealed interface NodePortAddresses {
    record All() implements NodePortAddresses {}

    record Only(List<IpAddress> addresses) implements NodePortAddresses {
        public Only {
            addresses = addresses.stream().distinct().sorted().toList();
        }
    }

    default boolean includes(IpAddress local) {
        return !(this instanceof Only(List<IpAddress> addresses)) || addresses.contains(local);
    }
}
