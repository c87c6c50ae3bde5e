package io.nodeplane.iptables.mode;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.iptables.rule.ChainId;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.regex.Pattern;

/** The names of a Service port's chains. They equal kube-proxy's, so affinity lists survive a swap of proxies. */
final class ChainNames {
    private static final String BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

    private static final Pattern OF_A_PORT = Pattern.compile("KUBE-(SVC|SVL|EXT|FW|SEP)-[A-Z2-7]{16}");

    private final String port;
    private final String suffix;

    ChainNames(PortName name) {
        this.port = name.toString() + name.protocol().lowerCase();
        this.suffix = hash(port);
    }

    static boolean isOfAPort(String chain) {
        return OF_A_PORT.matcher(chain).matches();
    }

    /** Picks among the endpoints that the policy allows. */
    ChainId balancer(TrafficPolicy policy) {
        return ChainId.nat(prefixOf(policy) + suffix);
    }

    /** Picks among one group of those endpoints. */
    ChainId balancer(TrafficPolicy policy, EndpointTree group) {
        return ChainId.nat(prefixOf(policy) + hash(port + " group " + group.path()));
    }

    /** Sends a returning client to its endpoint, if that is in the group. */
    ChainId affinity(TrafficPolicy policy, EndpointTree group) {
        return ChainId.nat(prefixOf(policy) + hash(port + " affinity " + group.path()));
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

    private static String prefixOf(TrafficPolicy policy) {
        return policy == TrafficPolicy.LOCAL ? "KUBE-SVL-" : "KUBE-SVC-";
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
