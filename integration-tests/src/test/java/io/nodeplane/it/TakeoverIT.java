package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Variant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Restarts and swaps of the proxy, under traffic. */
@Tag("kernel")
class TakeoverIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final List<Traffic.Client> clients = new ArrayList<>();
    private static LabService web;
    private static LabService sticky;

    private final Network net = lab.net;

    @BeforeAll
    static void createServices() {
        Network net = lab.net;
        web = lab.cluster.service("web").exposed().backedBy(net.localB, net.remoteA);
        var local = lab.cluster
                .service("local")
                .externalLocal()
                .sourceRanges("192.168.50.96/28", "fd00:50::100/128")
                .backedBy(net.localB, net.remoteA);
        sticky = lab.cluster
                .service("sticky")
                .with(spec -> spec.setSessionAffinity("ClientIP"))
                .backedBy(net.localB, net.remoteA, net.remoteB);
        // Enough for both tables' dispatch to branch.
        for (int i = 0; i < 34; i++) {
            lab.cluster.service("served").with(spec -> spec.setType("NodePort")).backedBy(net.remoteB);
            lab.cluster.service("empty").backedBy();
        }
        clients.addAll(Traffic.Client.ofEveryFrontend(web, net));
        for (boolean v6 : List.of(false, true)) {
            clients.add(new Traffic.Client(net.outsider, local.loadBalancerIp(v6)));
        }
    }

    @Test
    @Tag("smoke")
    void noConnectionFailsAcrossAKillOrASwapToKubeProxyAndBack() {
        lab.startProxy();
        List<String> ours = lab.rules();
        Set<String> stuckTo = net.localA.survey(sticky.clusterIp());
        boolean swapped = false;
        try (Traffic traffic = new Traffic(clients)) {
            for (Variant next : List.of(lab.variant, lab.variant.asUpstream(), lab.variant)) {
                lab.proxy.kill();
                lab.startProxy(next);

                traffic.assertNoNewConnectionFailed();
                traffic.assertHeldConnectionsLive();
                // In nftables mode each program remembers clients in sets of its own.
                swapped |= next.upstream();
                assertThat(net.localA.survey(sticky.clusterIp()))
                        .hasSize(1)
                        .isSubsetOf(
                                swapped && lab.variant.nftables() ? Set.of("localB", "remoteA", "remoteB") : stuckTo);
                assertThat(hooks(lab.rules())).as("hooks under %s", next).isEqualTo(hooks(ours));
                if (next.upstream()) {
                    await().untilAsserted(() ->
                            assertThat(lab.rules()).noneMatch(rule -> rule.matches("\\S+ nat .*KUBE-SVC-(AT|TCP)-.*")));
                }
            }
        }
    }

    @Test
    @Tag("slow")
    void whatKubeProxyLeftBecomesExactlyOurRules() {
        lab.startProxy();
        lab.startProxy(lab.variant.asUpstream());
        lab.restartProxy();
        List<String> adopted = lab.rules();

        lab.cleanUp();
        lab.restartProxy();

        assertThat(adopted).containsExactlyInAnyOrderElementsOf(lab.rules());
    }

    @Test
    void aRestartWithNothingChangedWritesNothing() {
        lab.startProxy();
        lab.awaitIdle();
        assertThat(lab.proxy.stop()).isZero();
        lab.expect(net.localA, web.clusterIp(), net.localB, net.remoteA);
        RestoreSpy spy = new RestoreSpy(lab.variant);

        lab.launch(spy.watching(lab.variant.command(lab.withKubeconfig())));
        lab.awaitReady();

        assertThat(spy.take()).isEmpty();
    }

    @Test
    @Tag("slow")
    void aSecondProxyWritesNothingUntilTheFirstHasStopped() {
        lab.startProxy(lab.variant.asUpstream());
        RestoreSpy spy = new RestoreSpy(lab.variant);
        try (Daemon second = net.node.namespace().start(spy.watching(lab.variant.command(lab.withKubeconfig())))) {
            await().untilAsserted(() -> assertThat(second.log()).contains("another proxy is running"));
            lab.settle();
            assertThat(spy.take()).isEmpty();

            lab.stopProxy();

            await().until(() -> lab.health("/readyz") == 200);
        }
    }

    private static List<String> hooks(List<String> rules) {
        return rules.stream()
                .filter(rule -> rule.matches(".* -A (INPUT|OUTPUT|FORWARD|PREROUTING|POSTROUTING|KUBE-FIREWALL) .*"))
                .toList();
    }
}
