package io.nodeplane.daemon.api;

import io.nodeplane.core.net.IpAddress;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every address that the API server's name has resolved to. A lookup that fails takes none away. */
public final class ServerAddresses implements Supplier<Set<IpAddress>> {
    private static final Logger log = LoggerFactory.getLogger(ServerAddresses.class);

    private final String host;
    private final Set<IpAddress> seen = new HashSet<>();

    public ServerAddresses(String host) {
        this.host = host;
    }

    @Override
    public synchronized Set<IpAddress> get() {
        try {
            Stream.of(InetAddress.getAllByName(host)).map(IpAddress::of).forEach(seen::add);
        } catch (UnknownHostException e) {
            log.debug("Cannot resolve the API server's name: {}", e.getMessage());
        }
        return Set.copyOf(seen);
    }
}
