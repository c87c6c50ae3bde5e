package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Words;
import java.io.IOException;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads from a table which UDP frontends it translates, as their flows may be stale once it has changed. */
final class UdpFrontends {
    private UdpFrontends() {}

    /** All of them, whichever proxy has written the table. */
    static Set<IpPort> in(ProxyTable table) throws IOException {
        Sets sets = new Sets(table.family(), false);
        Set<IpPort> found = new HashSet<>();
        for (NftSet set : Stream.concat(
                        Stream.of(FrontendKind.values()).map(sets::frontends),
                        Stream.of(Scope.values()).map(scope -> KubeProxyTable.frontends(table.family(), scope)))
                .toList()) {
            table.forEachElement(
                    set, (element, _) -> decode(element, table.family()).ifPresent(found::add));
        }
        return found;
    }

    /** Empty unless the element names a UDP frontend. */
    static Optional<IpPort> of(Element element, Sets sets) {
        return sets.holdsFrontends(element.set()) ? decode(element, sets.family()) : Optional.empty();
    }

    private static Optional<IpPort> decode(Element frontend, IpFamily family) {
        int[] words = frontend.words();
        int addressWords = words.length - 2;
        if (frontend.isCatchAll() || words[addressWords] != Protocol.UDP.number()) {
            return Optional.empty();
        }
        IpAddress address = addressWords == 0 ? IpAddress.wildcard(family) : Words.address(family, words, 0);
        return Optional.of(new IpPort(address, words[addressWords + 1]));
    }
}
