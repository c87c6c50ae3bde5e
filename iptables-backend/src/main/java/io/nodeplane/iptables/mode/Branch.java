package io.nodeplane.iptables.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.iptables.rule.Match;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Supplier;

/**
 * One fork of a {@link DispatchTree}. Addresses branch on their lowest bits, four more at each level, because
 * allocators vary those most. Node ports branch on ranges.
 *
 * @param admits the conditions under which a packet takes it
 */
record Branch(String name, Supplier<List<Match>> admits) {
    /** nftables allows 16 nested jumps, and a Service's own chains take up to seven of them. */
    private static final int ADDRESS_LEVELS = 4;

    private static final int PORT_LEVELS = 2;

    static int levelsFor(Claim frontend) {
        return frontend.isNodePort() ? PORT_LEVELS : ADDRESS_LEVELS;
    }

    /** The branch that the frontend takes from a tree node at this depth. */
    static Branch towards(Claim frontend, int depth) {
        return frontend.isNodePort()
                ? byPort(frontend.protocol(), frontend.at().port(), depth)
                : byAddress(frontend.at().address(), depth);
    }

    private static Branch byPort(Protocol protocol, int port, int depth) {
        int width = depth == 0 ? 256 : 16;
        int first = port - port % width;
        int last = first + width - 1;
        return new Branch(
                protocol + "-" + first + "-" + last,
                () -> List.of(Match.protocol(protocol), Match.ports(protocol, first, last)));
    }

    /** The top bit is in the mask only because iptables-nft 1.8.7 misreads a mask that starts with a zero byte. */
    private static Branch byAddress(IpAddress address, int depth) {
        int digits = depth + 1;
        long lowBits = (1L << (4 * digits)) - 1;
        IpAddress mask = address.family() == IpFamily.IPV4
                ? new IpAddress(IpFamily.IPV4, 0, (1L << 31) | lowBits)
                : new IpAddress(IpFamily.IPV6, Long.MIN_VALUE, lowBits);
        IpAddress bits = address.and(mask);
        boolean topBit = bits.high() != 0 || bits.low() > lowBits;
        String name =
                (topBit ? "AT-1-" : "AT-0-") + HexFormat.of().withUpperCase().toHexDigits(bits.low(), digits);
        return new Branch(name, () -> List.of(Match.destinationBits(bits, mask)));
    }
}
