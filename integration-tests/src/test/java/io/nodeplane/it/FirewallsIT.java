package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Other programs' rules stop a Service's packets, and {@code explain} and {@code doctor} name them. */
@Tag("any-mode")
class FirewallsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static LabService web;

    private final Network net = lab.net;
    private final Operator operator = new Operator(lab.variant, net.node.namespace());

    @BeforeAll
    static void start() {
        lab.startProxy();
        web = lab.cluster.service("web").backedBy(lab.net.remoteA);
        lab.expect(lab.net.localA, web.clusterIp(), lab.net.remoteA);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
    iptables-nft -I FORWARD -d POD -p tcp -j DROP    | iptables-nft -D FORWARD 1          | the rule "-d POD/32 -p tcp -j DROP" of the chain FORWARD in the table filter drops it
    iptables-legacy -I FORWARD -j REJECT             | iptables-legacy -D FORWARD 1       | of the chain FORWARD in the table filter rejects it
    iptables-nft -P FORWARD DROP                     | iptables-nft -P FORWARD ACCEPT     | the policy of the chain FORWARD in the table filter drops it
    ZONE jump zone; add rule inet firewalld zone ip daddr POD reject with icmpx admin-prohibited' | nft delete table inet firewalld | the rule with the handle 5 of the chain zone in the table inet firewalld rejects it
    """)
    void aRuleThatStopsThePacketIsNamed(String damage, String repair, String expected) {
        run(damage);
        try {
            assertThat(net.localA.connect(web.clusterIp())).isNotInstanceOf(Outcome.Reached.class);
            assertThat(operator.run("explain", web.name()).expect(0).out())
                    .contains(expected.replace("POD", net.remoteA.v4()), "fix: have the program");
            operator.run("explain", "--strict", web.clusterIp().ip()).expect(Operator.SOMETHING_IS_WRONG);
            if (!damage.contains("POD")) {
                assertThat(operator.run("doctor").out()).contains(expected);
            }
        } finally {
            run(repair);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
    iptables-nft -I FORWARD -d POD -p tcp --dport 1:2 -j DROP                   | iptables-nft -D FORWARD 1
    iptables-nft -I FORWARD -i elsewhere -j DROP                                | iptables-nft -D FORWARD 1
    ZONE ct status dnat accept; add rule inet firewalld filter_FORWARD reject'  | nft delete table inet firewalld
    ZONE ip daddr 192.0.2.0/25 drop; add rule inet firewalld filter_FORWARD tcp dport 1 drop' | nft delete table inet firewalld
    """)
    void oneThatLetsItPassIsNot(String rule, String removal) {
        run(rule);
        try {
            lab.expect(net.localA, web.clusterIp(), net.remoteA);
            assertThat(operator.run("explain", "--strict", "--connect", web.name())
                            .expect(0)
                            .out())
                    .contains("accept connections");
        } finally {
            run(removal);
        }
    }

    private void run(String command) {
        String zone =
                "nft 'add table inet firewalld; add chain inet firewalld filter_FORWARD { type filter hook forward priority 10; };"
                        + " add chain inet firewalld zone; add rule inet firewalld filter_FORWARD ct state established,related accept; add rule inet firewalld filter_FORWARD";
        net.node.namespace().run("sh", "-ec", command.replace("ZONE", zone).replace("POD", net.remoteA.v4()));
    }
}
