package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Interference;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.RepairDeadline;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What only a neighbour with {@code nft} can do. The suites on legacy tools do not select it, as it has none of their tags. */
@Tag("nft")
class NftNeighboursIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Namespace node = lab.net.node.namespace();

    @AfterEach
    void emptyTheNode() {
        lab.stopProxy();
        node.run("nft", "flush ruleset");
    }

    @Test
    @Tag("scale")
    @Tag("iptables")
    void amongFiveThousandServicesTwentyCommitsASecondStopNoStartAndNoRepair() {
        try (ManyServices services = new ManyServices(lab.net, 5000);
                Daemon _ = Interference.commitSteadily(node, lab.variant)) {
            RestoreSpy spy = new RestoreSpy(lab.variant);
            for (int start = 0; start < 2; start++) {
                spy.take();
                lab.launch(spy.watching(lab.variant.command(List.of("--services-dir=" + services.folder()))));
                await().atMost(Lab.PATIENCE.multipliedBy(2)).until(() -> lab.health("/readyz") == 200);
            }
            assertThat(spy.take()).as("what the restart wrote").isEmpty();

            lab.iptables("-t", "nat", "-F", "PREROUTING");

            await().atMost(RepairDeadline.WITH_SLACK)
                    .pollInterval(Duration.ofMillis(200))
                    .until(() -> lab.metric("nodeplane_repairs_total") > 0);
            services.assertASampleAnswers();
            assertThat(lab.proxy.log()).doesNotContain("sync failed");
        }
    }

    /** The tools read every element of a table's sets before they print a rule of that table, or find a position in it. */
    @Test
    void aBlocklistInTheFilterTableBesideABusyNeighbourStopsNoRepair() {
        var web = lab.cluster.service("web").backedBy(lab.net.remoteA);
        lab.startProxy();
        Path blocklist = Scratch.write(
                Scratch.folder("blocklist").resolve("rules"),
                IntStream.range(0, 100_000)
                        .mapToObj(i -> "100." + (64 + i / 62_500) + "." + i / 250 % 250 + "." + i % 250)
                        .collect(joining(
                                ", ",
                                "add set ip filter blocked { type ipv4_addr; elements = { ",
                                " }; }\ninsert rule ip filter FORWARD ip saddr @blocked drop\n")));
        node.run("nft", "--file", blocklist.toString());
        Wait.pause(Duration.ofSeconds(3)); // Nothing shows that the proxy has seen the new order.
        Supplier<List<String>> forward = () -> node.run("nft", "--stateless", "list chain ip filter FORWARD")
                .lines()
                .toList();
        List<String> before = forward.get();
        String handle = node.run("nft", "--handle", "list chain ip filter FORWARD")
                .lines()
                .filter(rule -> rule.contains("jump KUBE-FORWARD"))
                .map(rule -> rule.substring(rule.lastIndexOf(' ') + 1))
                .findFirst()
                .orElseThrow();

        try (Daemon _ = Interference.commitSteadily(node, lab.variant)) {
            node.run("nft", "delete rule ip filter FORWARD handle " + handle);
            lab.iptables("-t", "nat", "-F", "PREROUTING");

            await().atMost(RepairDeadline.WITH_SLACK).until(() -> lab.metric("nodeplane_repairs_total") > 0);
            lab.expect(lab.net.localA, web.clusterIp(), lab.net.remoteA);
        }

        assertThat(forward.get()).isEqualTo(before);
        assertThat(lab.proxy.log()).doesNotContain("sync failed");
    }

    @Test
    @Tag("slow")
    void aChainThatTheToolsCannotWriteIsNamedAndTheProxyIsNotLiveUntilItGoes() {
        var web = lab.cluster.service("web").backedBy(lab.net.remoteA);
        lab.startProxy();

        node.run(
                "nft",
                "flush ruleset; add table ip nat; add chain ip nat OUTPUT { type nat hook output priority -101; }");

        String cause = "another program made the chain ip nat OUTPUT with type nat hook output priority -101";
        lab.expectLog(cause);
        await().until(() -> lab.health("/livez") == 503);
        assertThat(new Operator(lab.variant, node)
                        .run("doctor")
                        .expect(Operator.SOMETHING_IS_WRONG)
                        .out())
                .contains(cause);

        node.run("nft", "delete chain ip nat OUTPUT");
        lab.expect(lab.net.node, web.clusterIp(), lab.net.remoteA);
        await().until(() -> lab.health("/livez") == 200);
    }

    @Test
    void aChainThatAForeignMapLeadsToIsEmptiedRatherThanDeleted() {
        var web = lab.cluster.service("web").backedBy(lab.net.remoteA);
        lab.startProxy();
        String chain = lab.iptables("-t", "nat", "-S", "KUBE-SERVICES")
                .lines()
                .filter(rule -> rule.contains(web.name() + ":"))
                .map(rule -> rule.substring(rule.lastIndexOf(' ') + 1))
                .findFirst()
                .orElseThrow();
        node.run("nft", "add chain ip nat vpn; add rule ip nat vpn ip daddr vmap { 192.0.2.1 : jump " + chain + " }");

        web.delete();
        lab.settle();

        await().untilAsserted(
                        () -> assertThat(lab.iptables("-t", "nat", "-S", chain)).doesNotContain("-A "));
        lab.awaitIdle();
        assertThat(lab.health("/livez")).isEqualTo(200);
    }

    @Test
    void aCleanupWithoutTheNftToolsSaysThatItIsIncomplete() {
        lab.startProxy();
        lab.stopProxy();
        Path legacyOnly = Scratch.folder("legacy-only");
        Shell.script(legacyOnly, "for name in '' -save -restore; do ln -s $(command -v iptables-legacy$name) .; done");

        Shell.Result result = node.attempt(List.of("env", "PATH=" + legacyOnly, lab.variant.program(), "--cleanup"));

        assertThat(result.status()).isOne();
        assertThat(result.output()).contains("the cleanup is incomplete: nftables holds a proxy's IPv4 rules");
    }
}
