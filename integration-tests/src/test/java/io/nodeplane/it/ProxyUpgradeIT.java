package io.nodeplane.it;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.it.upgrade.Build;
import io.nodeplane.it.upgrade.Constants;
import io.nodeplane.it.upgrade.Surface;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The current proxy replaces a released one, under traffic. It may write other rules, so only packets are compared. */
@Tag("upgrade")
class ProxyUpgradeIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final List<Integer> PORTS = List.of(10249, 10256);
    private static final List<Boolean> FAMILIES = List.of(false, true);
    private static final String ALL_METRICS = "--ipvs-service-metrics=" + lab.variant.ipvs();

    private final Network net = lab.net;
    private LabService web;
    private LabService dns;
    private LabService local;
    private LabService sticky;
    private LabService empty;

    @BeforeEach
    void createServices() {
        web = lab.cluster.service("web").exposed().backedBy(net.localB, net.remoteA);
        dns = lab.cluster.service("dns").protocol("UDP").exposed().backedBy(net.localB, net.remoteA);
        local = lab.cluster
                .service("local")
                .externalLocal()
                .sourceRanges("192.168.50.96/28", "fd00:50::100/128")
                .backedBy(net.localB, net.remoteA);
        sticky = lab.cluster.service("sticky").exposed().sticky(3600).backedBy(net.localB, net.remoteA, net.remoteB);
        empty = lab.cluster.service("empty").backedBy();
    }

    /** The next release must start on an empty node. */
    @AfterEach
    void removeServicesAndRules() {
        Stream.of(web, dns, local, sticky, empty).forEach(LabService::delete);
        lab.cleanUp();
    }

    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    void noConnectionFailsAndEveryRouteAndMetricIsStillOffered(Build release) {
        List<String> paths = new Constants(release).paths();
        lab.startProxy(lab.variant.launchedBy(release.launcher()), ALL_METRICS);
        expectPoliciesToHold();
        Map<Traffic.Client, Set<String>> stuckTo = stickyEndpoints();
        assertThat(stuckTo.values()).allSatisfy(pods -> assertThat(pods).hasSize(1));
        Surface released = surface(_ -> paths);
        assertThat(released.items())
                .contains(
                        "10256 /livez: status 200",
                        "10249 /nodeplane/status: field .families",
                        "10249 /metrics: label kubeproxy_sync_proxy_rules_duration_seconds_count{ip_family}");

        try (Traffic traffic = new Traffic(clients())) {
            traffic.assertNoNewConnectionFailed();
            assertThat(lab.proxy.stop()).isZero();
            lab.startProxy(ALL_METRICS);

            expectPoliciesToHold();
            assertThat(stickyEndpoints()).isEqualTo(stuckTo);
            await().pollInterval(Duration.ofMillis(500))
                    .untilAsserted(
                            () -> released.assertStillOfferedBy(surface(port -> released.routesAmong(port, paths))));
            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }

        expectAdoptedServicesToFollowTheirEndpoints();
    }

    /** The second upgrade meets what the release did not know, and so left behind. */
    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    @Tag("slow-in-guest")
    void aRollbackAndASecondUpgradeFailNoConnection(Build release) {
        lab.startProxy();
        expectPoliciesToHold();

        try (Traffic traffic = new Traffic(clients())) {
            traffic.assertNoNewConnectionFailed();
            lab.startProxy(lab.variant.launchedBy(release.launcher()));
            traffic.assertNoNewConnectionFailed();
            Map<Traffic.Client, Set<String>> stuckTo = stickyEndpoints();

            lab.startProxy();

            assertThat(stickyEndpoints()).isEqualTo(stuckTo);
            traffic.assertNoNewConnectionFailed();
            traffic.assertHeldConnectionsLive();
        }
    }

    private List<Traffic.Client> clients() {
        List<Traffic.Client> clients = new ArrayList<>();
        Stream.of(web, dns, local, sticky)
                .forEach(service -> clients.addAll(Traffic.Client.ofEveryFrontend(service, net)));
        return clients;
    }

    private void expectPoliciesToHold() {
        for (boolean v6 : FAMILIES) {
            local.externalFrontends(net.node, v6)
                    .forEach(frontend -> lab.expectSource(net.outsider, frontend, net.localB, net.outsider));
            lab.expect(net.stranger, local.loadBalancerIp(v6), Outcome.SILENCE);
            lab.expect(net.localA, empty.clusterIp(v6), Outcome.REFUSED);
            await().untilAsserted(() -> assertThat(healthCheck(v6).status()).isEqualTo(200));
        }
    }

    /** Many clients, as one that was moved would land on its old endpoint again every third time. */
    private Map<Traffic.Client, Set<String>> stickyEndpoints() {
        return Traffic.Client.ofEveryFrontend(sticky, net).stream()
                .collect(toMap(client -> client, client -> client.host().survey(client.target())));
    }

    /** A rule of the release's that stayed in the packets' way would keep them going to the old endpoints. */
    private void expectAdoptedServicesToFollowTheirEndpoints() {
        List<LabService> services = List.of(web, dns, local, sticky);
        services.forEach(service -> service.backedBy(net.bridged));
        lab.settle();
        clients()
                .forEach(client -> await().untilAsserted(() -> assertThat(
                                client.host().connect(client.target()).label())
                        .as("%s", client)
                        .isEqualTo(net.bridged.name())));
    }

    private Surface surface(IntFunction<List<String>> pathsOfPort) {
        Surface surface = new Surface();
        for (int port : PORTS) {
            surface.addRoutes(port, pathsOfPort.apply(port), path -> net.node.get("127.0.0.1", port, path));
        }
        String explain = "/nodeplane/explain?" + LabService.NAMESPACE + "/" + local.name();
        Host.Page explanation = net.node.get("127.0.0.1", 10249, explain);
        assertThat(explanation.status()).as(explanation.body()).isEqualTo(200);
        surface.addPage(10249, explain, explanation);
        surface.addPage(local.healthCheckPort(), "/", healthCheck(false));
        return surface;
    }

    private Host.Page healthCheck(boolean v6) {
        return net.outsider.get(v6 ? net.node.v6() : net.node.v4(), local.healthCheckPort(), "/");
    }
}
