package io.nodeplane.simulated;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.provider.ProviderException;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Hands out the addresses of a Node's pod ranges, in turn, so that one that was just given back rests for a while. */
final class PodAddresses {
    /** No Node has more pods, and an IPv6 range is too large to walk. */
    private static final int MOST_BITS = 16;

    private final Map<String, List<String>> byUid = new HashMap<>();
    private final Set<InetAddress> taken = new HashSet<>();
    private long turn;

    /** Keeps the addresses that a pod had before the agent restarted. */
    void adopt(String uid, List<String> ips) {
        if (!ips.isEmpty() && byUid.putIfAbsent(uid, ips) == null) {
            ips.forEach(ip -> taken.add(InetAddress.ofLiteral(ip)));
        }
    }

    /** One address from each range. A pod that has some keeps them. */
    List<String> of(String uid, List<String> ranges) throws IOException {
        List<String> known = byUid.get(uid);
        if (known != null) {
            return known;
        }
        if (ranges.isEmpty()) {
            throw ProviderException.unavailable(
                    "the Node has no pod range; run kube-controller-manager with --allocate-node-cidrs, or set its spec.podCIDR");
        }
        List<String> ips = new ArrayList<>();
        for (String range : ranges) {
            ips.add(freeIn(range).getHostAddress());
        }
        adopt(uid, List.copyOf(ips));
        return ips;
    }

    void release(String uid) {
        requireNonNullElse(byUid.remove(uid), List.<String>of()).forEach(ip -> taken.remove(InetAddress.ofLiteral(ip)));
    }

    private InetAddress freeIn(String range) throws IOException {
        int slash = range.indexOf('/');
        byte[] address = InetAddress.ofLiteral(range.substring(0, slash)).getAddress();
        int bits = Math.min(MOST_BITS, address.length * Byte.SIZE - Integer.parseInt(range.substring(slash + 1)));
        ByteBuffer last = ByteBuffer.wrap(address, address.length - Integer.BYTES, Integer.BYTES)
                .slice();
        int network = last.getInt(0) >>> bits << bits;
        // The first two addresses are the network's and the gateway's, and the last is for broadcasts.
        int usable = (1 << bits) - 3;
        for (int tries = 0; tries < usable; tries++) {
            last.putInt(0, network + 2 + (int) (turn++ % usable));
            InetAddress candidate = InetAddress.getByAddress(address);
            if (!taken.contains(candidate)) {
                return candidate;
            }
        }
        throw ProviderException.unavailable("the Node's pod range " + range + " has no free address");
    }
}
