package io.nodeplane.nftables.rule;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import java.util.Arrays;

/** Values as the 32-bit words that an {@link Element} holds. */
public final class Words {
    public static final int[] NONE = {};

    private Words() {}

    public static int[] of(IpAddress address) {
        long high = address.high();
        long low = address.low();
        return address.family() == IpFamily.IPV4
                ? new int[] {(int) low}
                : new int[] {(int) (high >>> 32), (int) high, (int) (low >>> 32), (int) low};
    }

    public static int[] of(IpPort endpoint) {
        return join(of(endpoint.address()), endpoint.port());
    }

    public static int[] join(int[] first, int... second) {
        int[] both = Arrays.copyOf(first, first.length + second.length);
        System.arraycopy(second, 0, both, first.length, second.length);
        return both;
    }

    public static IpAddress address(IpFamily family, int[] words, int from) {
        return family == IpFamily.IPV4
                ? new IpAddress(family, 0, Integer.toUnsignedLong(words[from]))
                : new IpAddress(family, pair(words, from), pair(words, from + 2));
    }

    private static long pair(int[] words, int from) {
        return ((long) words[from] << 32) | Integer.toUnsignedLong(words[from + 1]);
    }
}
