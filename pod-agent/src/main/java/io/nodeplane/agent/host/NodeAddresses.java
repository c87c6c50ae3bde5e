package io.nodeplane.agent.host;

import static java.util.Comparator.comparing;

import io.netty.util.NetUtil;
import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The addresses by which the cluster knows this node. */
public final class NodeAddresses {
    private static final Duration RETRY = Duration.ofSeconds(2);

    private final List<InetAddress> given;
    private final String nodeName;
    private volatile List<String> current;

    /** Throws if a given address is not one of this host's. */
    public NodeAddresses(List<InetAddress> given, String nodeName) throws IOException {
        this.given = given;
        this.nodeName = nodeName;
        this.current = choose();
    }

    /** Empty until the node has an address. */
    public List<String> current() {
        return current;
    }

    /** At boot the agent may be up before the network is. The listener hears when a late address has come. */
    public void start(Runnable onFound) {
        if (current.isEmpty()) {
            new Loop("find the node's address", () -> lookAgain(onFound)).start();
        }
    }

    private Duration lookAgain(Runnable onFound) throws IOException {
        current = choose();
        if (current.isEmpty()) {
            return RETRY;
        }
        onFound.run();
        return Loop.WHEN_WOKEN;
    }

    /**
     * The given addresses, or else the one that the node's name resolves to, or else that of the default route's link.
     * A wildcard only says which family to prefer. Empty if the node has no address yet.
     */
    private List<String> choose() throws IOException {
        if (!given.isEmpty() && !given.getFirst().isAnyLocalAddress()) {
            for (InetAddress address : given) {
                if (NetworkInterface.getByInetAddress(address) == null) {
                    throw new IOException("--node-ip: no link of this host has the address "
                            + NetUtil.toAddressString(address) + "; correct the flag");
                }
            }
            return given.stream().map(NetUtil::toAddressString).toList();
        }
        boolean preferV6 = !given.isEmpty() && given.getFirst() instanceof Inet6Address;
        return Stream.concat(ownAddressesOf(nodeName).stream(), onDefaultRoutes().stream())
                .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                .min(comparing(address -> (address instanceof Inet6Address) != preferV6))
                .map(NetUtil::toAddressString)
                .stream()
                .toList();
    }

    private static List<InetAddress> ownAddressesOf(String name) throws SocketException {
        List<InetAddress> own = new ArrayList<>();
        try {
            for (InetAddress address : InetAddress.getAllByName(name)) {
                if (NetworkInterface.getByInetAddress(address) != null) {
                    own.add(address);
                }
            }
        } catch (UnknownHostException _) {
            // A node's name need not resolve.
        }
        return own;
    }

    private static List<InetAddress> onDefaultRoutes() throws SocketException {
        Stream<String> v4 = routes("/proc/net/route")
                .filter(route -> route[1].equals("00000000") && route[7].equals("00000000"))
                .map(route -> route[0]);
        Stream<String> v6 = routes("/proc/net/ipv6_route")
                .filter(route -> route[1].equals("00"))
                .map(route -> route[9]);
        List<InetAddress> addresses = new ArrayList<>();
        for (String name : Stream.concat(v4, v6).distinct().toList()) {
            NetworkInterface link = NetworkInterface.getByName(name);
            if (link != null) {
                // Java lists a link's addresses last first, and the primary one is wanted.
                addresses.addAll(link.inetAddresses().toList().reversed());
            }
        }
        return addresses;
    }

    private static Stream<String[]> routes(String file) {
        return KernelFiles.text(Path.of(file)).lines().map(line -> line.split("\\s+", -1));
    }
}
