package io.nodeplane.http;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;

/**
 * What all the ports of an {@link HttpServer} may take together.
 *
 * @param listeners how many listening sockets leave enough descriptors for the clients and the rest of the process
 * @param bytes the heap for unfinished requests and unsent answers
 * @param requestTimeout counts from the connection's start, or from the first byte of a later request
 * @param answerTimeout covers making the answer and sending it
 * @param idleTimeout how long a connection is kept between requests
 */
public record HttpLimits(
        long listeners,
        int connections,
        long bytes,
        Duration requestTimeout,
        Duration answerTimeout,
        Duration idleTimeout) {

    /** File descriptors kept free for jars, netlink sockets, the API server, and the pipes of child processes. */
    private static final int RESERVED_DESCRIPTORS = 256;

    public static HttpLimits forThisProcess() {
        long descriptors = ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getMaxFileDescriptorCount()
                : Long.MAX_VALUE;
        int connections = Math.clamp(descriptors / 8, 16, 1024);
        return new HttpLimits(
                descriptors - connections - Math.min(RESERVED_DESCRIPTORS, descriptors / 2),
                connections,
                Math.min(Runtime.getRuntime().maxMemory() / 8, 64 << 20),
                Duration.ofSeconds(10),
                Duration.ofSeconds(30),
                Duration.ofSeconds(30));
    }
}
