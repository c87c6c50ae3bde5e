package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpAddress;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every address that the API server's name has resolved to. A lookup that fails takes none away. */
final class ApiServerAddresses implements Supplier<Set<IpAddress>> {
    private static final Logger log = LoggerFactory.getLogger(ApiServerAddresses.class);

    private final Optional<String> host;
    private final Set<IpAddress> seen = new HashSet<>();

    /** The host is empty if there is no API server. */
    ApiServerAddresses(Optional<String> host) {
        this.host = host;
    }

    @Override
    public synchronized Set<IpAddress> get() {
        if (host.isEmpty()) {
            return Set.of();
        }
        try {
            Stream.of(InetAddress.getAllByName(host.get())).map(IpAddress::of).forEach(seen::add);
        } catch (UnknownHostException e) {
            log.debug("Cannot resolve the API server's name: {}", e.getMessage());
        }
        return Set.copyOf(seen);
    }
}
