package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Other programs flush, reload and share the proxy's tables. */
@Tag("repair")
class RepairIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String REPAIRS = "nodeplane_repairs_total";

    private static LabService web;
    private final Network net = lab.net;

    @BeforeAll
    static void startProxy() {
        web = lab.cluster.service("web").exposed().backedBy(lab.net.remoteA);
        lab.startProxy("--iptables-sync-period=1h", "--ipvs-sync-period=1h"); // No audit may help.
    }

    static List<String> flushes() {
        return Damage.flushes(lab.variant);
    }

    @ParameterizedTest
    @MethodSource("flushes")
    void everythingIsBackSoonAfterEachFlush(String flush) {
        for (int time = 0; time < 2; time++) {
            lab.expectRepair(() -> shell(flush), lab::kernelState);
            lab.expect(net.outsider, web.nodePort(net.node.v4()), net.remoteA);
        }
        assertThat(lab.proxy.log()).contains("Repaired the IPv4 rules");
    }

    @Test
    @Tag("smoke")
    void theServicesAreBackSoonAfterTheyAreFlushed() {
        String flush = lab.variant.ipvs() ? "ipvsadm -C" : "iptables-" + lab.variant.tools() + " -w -t nat -F";

        lab.expectRepair(() -> shell(flush), lab::kernelState);

        lab.expect(net.localA, web.clusterIp(), net.remoteA);
    }

    @Test
    void aReloadOfRulesThatWereSavedEarlierIsUndone() {
        Path saved = Scratch.folder("saved").resolve("rules");
        shell("iptables-" + lab.variant.tools() + "-save >" + saved);
        var late = lab.cluster.service("late").backedBy(net.remoteB);
        lab.settle();

        Runnable reload = () -> shell("iptables-" + lab.variant.tools() + "-restore -w <" + saved);
        if (lab.variant.ipvs()) {
            // Its rules name no Service, so there is nothing to undo.
            List<String> before = lab.rules();
            reload.run();
            assertThat(lab.rules()).isEqualTo(before);
        } else {
            lab.expectRepair(reload, lab::kernelState);
        }

        lab.expect(net.localA, late.clusterIp(), net.remoteB);
    }

    @Test
    void neighboursKeepTheirRulesAndStayAheadOfARepairedHook() {
        lab.awaitIdle(); // The last test's repair is counted.
        Neighbours.moveIn(lab);
        double repairs = lab.metric(REPAIRS);
        lab.settle();
        Wait.pause(Duration.ofSeconds(3)); // Nothing shows that the proxy has seen the new order.
        assertThat(lab.metric(REPAIRS)).as("a hook's position is no drift").isEqualTo(repairs);

        // A firewall reload that puts back everything but the proxy's hooks, in one step.
        String save = shell("iptables-" + lab.variant.tools() + "-save");
        Path reload = Scratch.write(
                Scratch.folder("reload").resolve("rules"), save.replaceAll("(?m)^-A [A-Z]+ .*-j KUBE-.*\n", ""));
        lab.expectRepair(() -> shell("iptables-" + lab.variant.tools() + "-restore -w <" + reload), lab::rules);

        lab.expect(net.stranger, web.externalIp(false), Outcome.SILENCE);
        lab.expect(net.outsider, web.externalIp(false), net.remoteA);
        shell("iptables-" + lab.variant.tools() + "-save | grep -viE 'cali|flannel|CNI-' >" + reload);
        shell("iptables-" + lab.variant.tools() + "-restore -w <" + reload);
    }

    private static String shell(String script) {
        return lab.net.node.namespace().run("sh", "-ec", script);
    }
}
