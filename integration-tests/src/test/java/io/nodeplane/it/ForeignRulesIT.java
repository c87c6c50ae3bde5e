package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.ForeignRules;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.RepairDeadline;
import io.nodeplane.lab.Wait;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The proxy's whole life on a node whose other programs write rules that its tools cannot decode. */
@Tag("repair")
@Tag("kernel")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ForeignRulesIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final RestoreSpy spy = new RestoreSpy(lab.variant);

    private static ForeignRules foreign;
    private static List<String> theirs;
    private static LabService web;

    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        web = lab.cluster.service("web").exposed().backedBy(lab.net.remoteA);
        foreign = new ForeignRules(lab.net.node.namespace(), lab.variant);
        theirs = foreignLines();
        restart(UnaryOperator.identity());
    }

    @Test
    @Order(1)
    void bothFamiliesAreServedAndARestartWritesNothing() {
        expectTraffic();
        List<String> before = foreign.everything();
        spy.take();

        restart(spy::watching);

        assertThat(spy.take()).isEmpty();
        assertThat(foreign.everything()).isEqualTo(before);
        assertThat(lab.proxy.log()).doesNotContain("single-stack", "sync failed");
    }

    @Test
    @Order(2)
    void aFlushIsRepaired() {
        expectRepairOf(() -> lab.iptables("-t", "nat", "-F", "PREROUTING"));
    }

    @Test
    @Order(3)
    void aLostHookReturnsBehindTheForeignRuleThatItFollowed() {
        // The foreign rule, and under it our hook, which was inserted at the top.
        String undo = foreign.insert(false, "nat", "POSTROUTING", "oifname vpn0 meta mark set 2");
        Wait.pause(Duration.ofSeconds(3)); // Nothing shows that the proxy has seen the new order.

        expectRepairOf(() -> lab.iptables("-t", "nat", "-D", "POSTROUTING", "2"));

        net.node.namespace().run("sh", "-ec", undo);
    }

    @Test
    @Order(4)
    void aRuleThatCannotBeDecodedIsRemovedFromAChainOfOurs() {
        expectRepairOf(() -> foreign.insert(false, "nat", "KUBE-MARK-MASQ", "iifname vpn0 meta mark set 1"));
    }

    @Test
    @Order(5)
    void chainsThatAreDeletedInTheMiddleOfAReadFailNoSync() {
        List<String> passing = List.of("passing-1", "passing-2", "passing-3");
        lab.stopProxy();
        passing.forEach(chain -> lab.iptables("-t", "nat", "-N", chain));
        spy.beforeEachRead("grep -m1 -o 'passing-.' $input | xargs -r iptables-legacy -w -t nat -X");

        restart(spy::watching);

        expectTraffic();
        assertThat(lab.proxy.log()).doesNotContain("sync failed", "Cannot check");
        // With nft tools the proxy reads no chain of another program's.
        List<String> left = passing.stream()
                .filter(chain -> foreign.everything().stream().anyMatch(line -> line.contains(chain)))
                .toList();
        assertThat(left).isEqualTo(lab.variant.tools().equals("nft") ? passing : List.of());
        left.forEach(chain -> lab.iptables("-t", "nat", "-X", chain));
    }

    @Test
    @Order(6)
    void aRuleThatIsDeletedInTheMiddleOfAReadHidesNoHook() {
        lab.stopProxy();
        String undo = foreign.insert(false, "nat", "PREROUTING", "iifname vpn0 meta mark set 1");
        spy.beforeEachRead("if grep -q '^-S PREROUTING 2$' $input; then iptables-legacy -w -t nat -D PREROUTING 1; fi");
        spy.take();

        restart(spy::watching);

        assertThat(spy.take()).isEmpty();
        // With nft tools the proxy reads a built-in chain in one step, over netlink.
        if (lab.variant.tools().equals("nft")) {
            net.node.namespace().run("sh", "-ec", undo);
        }
        assertThat(foreignLines()).isEqualTo(theirs);
        spy.beforeEachRead("");
    }

    @Test
    @Order(7)
    void doctorNamesTheChainsAndFindsNoError() {
        String said = net.node
                .namespace()
                .attempt(ForeignRules.unreadableBy(lab.variant, lab.variant.bareCommand(List.of("doctor"))))
                .orThrow();

        assertThat(said).containsPattern("warning +tools +the IPv4 chain \\w+ of the nat table has a rule");
    }

    @Test
    @Order(8)
    void theCleanupRemovesAllOfOursAndNoneOfTheirs() {
        lab.stopProxy();
        // Ahead of our hooks, where a search for those by the tools would stop.
        List<String> undo = List.of(
                foreign.insert(false, "filter", "FORWARD", "iifname vpn0 meta mark set 1"),
                foreign.insert(false, "nat", "PREROUTING", "iifname vpn0 meta mark set 1"));

        net.node
                .namespace()
                .attempt(ForeignRules.unreadableBy(lab.variant, lab.variant.bareCommand(List.of("--cleanup"))))
                .orThrow();

        undo.forEach(command -> net.node.namespace().run("sh", "-ec", command));
        assertThat(foreign.everything()).noneMatch(line -> line.matches(".*KUBE-(?!FIREWALL).*"));
        assertThat(foreignLines()).isEqualTo(theirs);
    }

    private void expectRepairOf(Runnable damage) {
        lab.expectRepair(damage, foreign::everything, RepairDeadline.AMID_FOREIGN_RULES);
        expectTraffic();
    }

    private void expectTraffic() {
        for (boolean v6 : List.of(false, true)) {
            lab.expect(net.localA, web.clusterIp(v6), net.remoteA);
            lab.expect(net.outsider, web.externalIp(v6), net.remoteA);
        }
    }

    private static void restart(UnaryOperator<List<String>> wrapping) {
        lab.launch(ForeignRules.unreadableBy(lab.variant, wrapping.apply(lab.variant.command(lab.withKubeconfig()))));
        lab.awaitReady();
    }

    private static List<String> foreignLines() {
        return foreign.everything().stream()
                .filter(line -> line.contains(ForeignRules.COMMENT))
                .toList();
    }
}
