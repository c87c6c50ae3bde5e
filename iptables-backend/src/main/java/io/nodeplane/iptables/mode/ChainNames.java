package io.nodeplane.iptables.mode;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.iptables.rule.ChainId;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** The names of a Service port's chains. They equal kube-proxy's, so affinity lists survive a swap of proxies. */
final class ChainNames {
    private static final String BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

    private final String port;
    private final String suffix;

    ChainNames(PortName name) {
        this.port = name.toString() + name.protocol().lowerCase();
        this.suffix = hash(port);
    }

    /** Picks among the endpoints that the policy allows. */
    ChainId balancer(TrafficPolicy policy) {
        return ChainId.nat((policy == TrafficPolicy.LOCAL ? "KUBE-SVL-" : "KUBE-SVC-") + suffix);
    }

    /** Applies the external traffic policy. */
    ChainId external() {
        return ChainId.nat("KUBE-EXT-" + suffix);
    }

    /** Admits the load balancer's source ranges. */
    ChainId firewall() {
        return ChainId.nat("KUBE-FW-" + suffix);
    }

    ChainId endpoint(IpPort at) {
        return ChainId.nat("KUBE-SEP-" + hash(port + at));
    }

    /** The first 80 bits of the SHA-256, in base 32. */
    private static String hash(String text) {
        ByteBuffer digest = ByteBuffer.wrap(sha256().digest(text.getBytes(UTF_8)));
        char[] name = new char[16];
        for (int i = 0; i < name.length; i++) {
            int bit = 5 * i;
            name[i] = BASE32.charAt((digest.getShort(bit / 8) >> (11 - bit % 8)) & 31);
        }
        return new String(name);
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every Java runtime has SHA-256", e);
        }
    }
}
