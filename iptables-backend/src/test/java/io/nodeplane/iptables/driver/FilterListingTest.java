package io.nodeplane.iptables.driver;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.firewall.FilterTable;
import io.nodeplane.core.firewall.Packet;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterListingTest {
    private static final Packet PACKET = Packet.to(IpPort.parse("10.244.1.5:8080"), Protocol.TCP);

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
    -P FORWARD DROP; -A FORWARD -d 10.244.0.0/16 -j ACCEPT                              |
    -P FORWARD DROP; -A FORWARD -i docker0 -j ACCEPT                                    | the policy of the chain FORWARD in the table filter drops it, unless the rule "-i docker0 -j ACCEPT" of the chain FORWARD lets it pass first
    -P FORWARD ACCEPT; -A FORWARD -d ::ffff:0.0.0.0/96 -j REJECT                        |
    -P FORWARD ACCEPT; -A FORWARD -d 10.0.0.0/255.0.255.0 -j DROP                       |
    -P FORWARD ACCEPT; -A FORWARD -m comment --comment "no -j DROP here"                |
    -P FORWARD ACCEPT; -N A; -A FORWARD -j A; -A A -i cali+ -j RETURN; -A A -j DROP     |
    -P FORWARD ACCEPT; -N A; -A FORWARD -g A; -A FORWARD -j DROP                        |
    -P FORWARD ACCEPT; -A FORWARD -m conntrack --ctstate INVALID -j DROP                |
    -P FORWARD ACCEPT; -N A; -A FORWARD -j A; -A A -p tcp -m tcp ! --dport 22 -j REJECT | the rule "-p tcp -m tcp ! --dport 22 -j REJECT" of the chain A in the table filter rejects it
    """)
    void onlyWhatSurelyAppliesIsBlamed(String rules, String expected) {
        FilterTable table = FilterListing.parse("iptables", rules.replace("; ", "\n"));

        assertThat(table.blockage(FilterTable.Hook.FORWARD, PACKET)).isEqualTo(Optional.ofNullable(expected));
    }
}
