package io.nodeplane.daemon.doctor;

import io.nodeplane.core.firewall.FilterTable;
import io.nodeplane.core.firewall.Packet;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.driver.FilterListing;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.nftables.kernel.ForeignTables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;

/** Other programs' filter rules for one family, whichever tool has written them. */
public record Firewalls(List<FilterTable> tables) {
    public static Firewalls read(IpFamily family) throws IOException {
        Optional<FilterTable> onNft = FilterListing.read(family, Flavor.NFT);
        List<FilterTable> tables =
                new ArrayList<>(ForeignTables.read(family, onNft.isPresent() ? Set.of("filter") : Set.of()));
        onNft.ifPresent(tables::add);
        FilterListing.read(family, Flavor.LEGACY).ifPresent(tables::add);
        return new Firewalls(tables);
    }

    /** Warns once for each table that stops any of the packets, which are keyed by their destination in words. */
    public void check(SequencedMap<String, Packet> packets, Check check) {
        for (FilterTable table : tables) {
            for (FilterTable.Hook hook : FilterTable.Hook.values()) {
                String kind = hook == FilterTable.Hook.FORWARD
                        ? "a packet that is forwarded to "
                        : "a packet of the node's own for ";
                packets.entrySet().stream()
                        .flatMap(packet -> table
                                .blockage(hook, packet.getValue())
                                .map(cause -> kind + packet.getKey() + " is stopped: " + cause)
                                .stream())
                        .findFirst()
                        .ifPresent(message -> check.warning(
                                message,
                                "have the program that owns the table accept the pods' range before that point; "
                                        + table.listCommand() + " shows its rules"));
            }
        }
    }
}
