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
        int[] words = new int[address.family().bits() / 32];
        put(address, words, 0);
        return words;
    }

    /** Returns the position after the address. */
    public static int put(IpAddress address, int[] words, int from) {
        int at = from;
        if (address.family() == IpFamily.IPV6) {
            words[at++] = (int) (address.high() >>> 32);
            words[at++] = (int) address.high();
            words[at++] = (int) (address.low() >>> 32);
        }
        words[at++] = (int) address.low();
        return at;
    }

    public static int put(IpPort endpoint, int[] words, int from) {
        int at = put(endpoint.address(), words, from);
        words[at] = endpoint.port();
        return at + 1;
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
