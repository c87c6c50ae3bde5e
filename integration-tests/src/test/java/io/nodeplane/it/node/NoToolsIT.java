package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.node.LabNode;
import org.junit.jupiter.api.Test;

/** In nftables mode a whole node needs no packet filter's tools. */
@NodeTest
class NoToolsIT {
    @Test
    @OursOnly
    void aPodReachesAServiceOnAMachineWithoutIptablesOrNft(Scenario lab) {
        LabNode node = lab.bootNode();
        node.machine().overlay("/usr/sbin");
        node.machine().sh("cd /usr/sbin; rm -f *tables* nft ipset ipvsadm conntrack");
        node.agent().addFlags("--proxy-mode=nftables");
        lab.cluster().join(node);

        LabPod server = lab.pod("server", Witness.SPEC).awaitReady();
        String clusterIp = lab.expose("server");

        eventually(() -> assertThat(server.sh("timeout 3 wget -qO- http://" + clusterIp + "/"))
                .isNotEmpty());
        assertThat(node.agent().log().lines()).noneMatch(line -> line.matches("[EW]\\d{4} .*(iptables|nft).*"));
        assertThat(node.agent().stop()).isZero();
        assertThat(node.agent().log()).contains("Left an IPv4 bridge");
    }
}
