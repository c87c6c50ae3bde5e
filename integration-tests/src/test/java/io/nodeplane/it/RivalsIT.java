package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfEnvironmentVariable;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A second proxy starts on a node where nodeplane runs. */
@Tag("kernel")
class RivalsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String GIVING_WAY = "another proxy is running on this node";

    private final Network net = lab.net;
    private final RestoreSpy spy = new RestoreSpy(lab.variant);
    private final LabService web = lab.cluster.service("web").externalLocal().backedBy(net.localB);

    /** From a pod, the host's processes cannot be seen. Under another name kube-proxy is just as hidden. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void nodeplaneGivesWayToKubeProxyAndTakesOverWhenItStops(boolean visible) throws IOException {
        Variant upstream = lab.variant.asUpstream();
        String program = visible
                ? upstream.program()
                : Files.copy(
                                Path.of(upstream.program()),
                                Scratch.folder("hidden").resolve("other"),
                                StandardCopyOption.COPY_ATTRIBUTES)
                        .toString();
        assertGivesWayTo(upstream.command(lab.withKubeconfig()).stream()
                .map(word -> word.equals(upstream.program()) ? program : word)
                .toList());
    }

    /** There kube-proxy removes the iptables rules at once, and the node has none until one of the two has written. */
    @Test
    @DisabledIfEnvironmentVariable(
            named = "LAB_GUEST",
            matches = "1",
            disabledReason = "the guest kernel has no nftables")
    void nodeplaneGivesWayToKubeProxyInNftablesMode() {
        lab.startProxy();
        try (Daemon _ = net.node
                .namespace()
                .start(lab.variant.asUpstream().inMode("nftables").command(lab.withKubeconfig()))) {
            lab.expectLog(GIVING_WAY);
            web.backedBy(net.localA);
            lab.expect(net.localB, web.clusterIp(), net.localA);
            await().untilAsserted(() -> assertThat(lab.rules()).allMatch(rule -> rule.contains("KUBE-FIREWALL")));
        }

        lab.settle();
        await().untilAsserted(() ->
                assertThat(net.node.namespace().run("nft", "list", "tables")).doesNotContain("kube-proxy"));
    }

    /** In IPVS mode that is likely, as kube-proxy's edits of the IP sets start repairs before it writes its rules. */
    @Test
    void rulesThatKubeProxyWritesJustAfterTheLookForThemAreNotOverwrittenUnseen() {
        LateWriter rival = new LateWriter(lab.variant);
        lab.launch(rival.watching(
                lab.variant.command(lab.withKubeconfig("--iptables-sync-period=1h", "--ipvs-sync-period=1h"))));
        lab.settle();
        lab.awaitIdle();
        // A check follows each sync, and on legacy tools it reads just as the look does.
        Wait.pause(Duration.ofSeconds(3));
        String kubeProxys = "NOTE: this must be the last rule";
        rival.writeAfterTheNextLook("*nat\n-A KUBE-SERVICES -m comment --comment \"" + kubeProxys + "\"\nCOMMIT\n");

        lab.iptables("-t", "nat", "-F", "PREROUTING");

        lab.expectLog("kube-proxy has written rules");
        lab.expect(net.localA, web.clusterIp(), net.localB);
        await().untilAsserted(() -> assertThat(lab.rules()).noneMatch(rule -> rule.contains(kubeProxys)));
        assertThat(lab.proxy.log()).containsOnlyOnce("sync failed");
    }

    @Test
    void aSecondNodeplaneWaitsEvenOnOtherPorts() {
        lab.startProxy();
        List<String> flags =
                lab.withKubeconfig("--healthz-bind-address=0.0.0.0:11256", "--metrics-bind-address=127.0.0.1:11249");
        try (Daemon second = net.node.namespace().start(spy.watching(lab.variant.command(flags)))) {
            await().untilAsserted(() -> assertThat(second.log()).contains(GIVING_WAY));
            lab.settle();
            assertThat(spy.take()).isEmpty();

            lab.stopProxy();
            await().until(() -> net.node.get("127.0.0.1", 11256, "/readyz").status() == 200);
        }
    }

    private void assertGivesWayTo(List<String> rival) {
        lab.startProxy(spy);
        try (Traffic traffic = new Traffic(List.of(new Traffic.Client(net.localA, web.clusterIp())))) {
            try (Daemon other = net.node.namespace().start(rival)) {
                await().untilAsserted(() ->
                        assertThat(lab.proxy.log()).as(() -> other.endOfLog(20)).contains(GIVING_WAY));
                spy.take();
                lab.settle();
                await().until(() -> lab.metrics().contains("go_goroutines"));
                await().until(() -> net.outsider
                                .get(net.node.v4(), web.healthCheckPort(), "/")
                                .status()
                        == 200);
                assertThat(spy.take()).isEmpty();
            }
            lab.settle();
            await().untilAsserted(() -> assertThat(lab.metrics()).contains("nodeplane_repairs_total"));
            await().until(() ->
                    net.outsider.get(net.node.v4(), web.healthCheckPort(), "/").status() == 200);
            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }
    }
}
