package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.NftListing;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Other programs edit, flush, save and restore the table of nftables mode. */
@Tag("nftables")
class NftablesRepairIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    /** The promised 2 s, and 3 s for a busy machine. */
    private static final Duration DEADLINE = Duration.ofSeconds(5);

    private static LabService web;
    private static LabService sticky;

    private final Network net = lab.net;
    private final Namespace node = net.node.namespace();

    @BeforeAll
    static void startProxy() {
        Network net = lab.net;
        web = lab.cluster
                .service("web")
                .exposed()
                .sourceRanges("192.168.50.96/28", "fd00:50::100/128")
                .backedBy(net.remoteA);
        sticky = lab.cluster
                .service("sticky")
                .externalLocal()
                .sticky(600)
                .backedBy(net.localB, net.remoteA, net.remoteB);
        for (String scheduler : List.of("mh", "sh")) {
            lab.cluster
                    .service(scheduler)
                    .edit(service -> service.getMetadata().setAnnotations(Map.of("nodeplane.io/scheduler", scheduler)))
                    .backedBy(net.remoteA, net.remoteB);
        }
        lab.startProxy("--iptables-sync-period=1h");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "delete element ip kube-proxy np-address-slots { WEB . tcp . 80 . 0 }",
                "delete element ip kube-proxy np-address-slots { WEB . tcp . 80 . 0 }; add element ip kube-proxy np-address-slots { WEB . tcp . 80 . 0 : 10.244.2.3 . 8080 }",
                "add element ip kube-proxy np-address-dropped { WEB . udp . 80 }",
                "add element ip kube-proxy np-guarded { * }",
                "flush map ip6 kube-proxy np-address-slots",
                "insert rule ip kube-proxy nat-prerouting ip saddr { 10.244.1.2, 10.244.1.6 } drop",
                "add chain ip kube-proxy filter-forward { policy drop ; }",
                "add chain ip kube-proxy theirs { type filter hook forward priority 5 ; policy drop ; }",
                "add table ip kube-proxy { flags dormant ; }",
                "flush table ip kube-proxy; delete set ip kube-proxy np-guarded; add set ip kube-proxy np-guarded { type ipv4_addr ; }",
                "flush ruleset"
            })
    void everyEditIsUndone(String edit) {
        lab.expectRepair(
                () -> node.run("nft", edit.replace("WEB", web.clusterIp().ip())), lab::rules, DEADLINE);

        lab.expect(net.localA, web.clusterIp(), net.remoteA);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSavedFirewallLoadsAgainAndCarriesTrafficByItself(boolean newer) {
        String nft = newer ? Shell.variable("LAB_NEWER_NFT") + "/nft" : "nft";
        List<Set<String>> stuckTo = stuckTo();
        lab.terminateProxy(); // So the bridge is saved too.
        List<String> before = NftListing.parseWithBridge(node.run(nft, "--stateless", "list", "ruleset"));
        Path saved = Scratch.write(
                Scratch.folder("saved").resolve("rules"), "flush ruleset\n" + node.run(nft, "list", "ruleset"));

        node.run(nft, "-f", saved.toString());

        try {
            assertThat(NftListing.parseWithBridge(node.run(nft, "--stateless", "list", "ruleset")))
                    .hasSizeGreaterThan(1000)
                    .contains("ip nodeplane-bridge chain np-translate")
                    .isEqualTo(before);
            for (boolean v6 : List.of(false, true)) {
                lab.expect(net.outsider, web.loadBalancerIp(v6), net.remoteA);
            }
            assertThat(stuckTo()).isEqualTo(stuckTo);
            assertThat(node.run(nft, "list set ip6 nodeplane-bridge np-open")).contains("expires");
            lab.restartProxy();
            assertThat(stuckTo()).isEqualTo(stuckTo);
        } finally {
            // nft 1.0.6 cannot list the sets that 1.1 has made.
            lab.cleanUp();
            lab.restartProxy();
        }
    }

    @Test
    void aRestartCommitsNothingAndKeepsAffinity() {
        lab.awaitIdle();
        List<Set<String>> stuckTo = stuckTo();
        List<String> handles = handles();
        try (Daemon monitor = node.start(List.of("stdbuf", "--output=L", "nft", "monitor"))) {
            // Each commit makes the monitor start its first listing again.
            await().pollInterval(Duration.ofSeconds(2)).until(() -> {
                node.run("nft", "add table ip probe; delete table ip probe");
                return monitor.log().contains("probe");
            });
            lab.proxy.kill();
            lab.restartProxy();

            assertThat(stuckTo()).isEqualTo(stuckTo);
            assertThat(handles()).isEqualTo(handles);
            assertThat(monitor.log()).doesNotContain("kube-proxy");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "delete element ip kube-proxy np-cluster-ip-frontends { WEB . tcp . 80 }",
                "flush table ip kube-proxy",
                "add table ip kube-proxy { flags dormant ; }"
            })
    void anEditIsFoundEvenIfANeighboursCommitHasDrownedItsNotification(String edit) {
        String flood = IntStream.range(0, 150_000)
                .mapToObj(Integer::toString)
                .collect(joining(
                        ",", "add table ip busy; add set ip busy s { type mark; }; add element ip busy s {", "}\n"));
        Path script = Scratch.write(
                Scratch.folder("flood").resolve("rules"),
                flood + edit.replace("WEB", web.clusterIp().ip()) + "\n");

        node.run("nft", "-f", script.toString());

        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        node.run("nft", "delete table ip busy");
    }

    private List<String> handles() {
        return node.run("nft", "--handle", "--terse", "list", "ruleset").lines().toList();
    }

    private List<Set<String>> stuckTo() {
        List<Set<String>> found = Stream.of(net.localA, net.bridged, net.node)
                .flatMap(client -> Stream.of(client.survey(sticky.clusterIp()), client.survey(sticky.clusterIp(true))))
                .toList();
        assertThat(found).allSatisfy(pods -> assertThat(pods).hasSize(1).isSubsetOf("localB", "remoteA", "remoteB"));
        return found;
    }
}
