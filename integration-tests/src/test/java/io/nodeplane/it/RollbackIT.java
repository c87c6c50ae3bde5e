package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Variant;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A restart, and the way back to kube-proxy, in a large cluster. It prints how long a restart closes the health ports. */
@Tag("scale")
class RollbackIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final int SERVICES = 2000;
    private static final int RESTARTS = 3;
    private static final Duration LONGEST_START = Duration.ofMinutes(10);
    private static final String SLICES_PATH = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";

    private final Network net = lab.net;
    private final KubernetesClient api = lab.cluster.api();
    private final Map<Integer, String> clusterIps = new ConcurrentHashMap<>();

    @Test
    void noConnectionFailsAcrossARestartOrARollback() {
        var web = lab.cluster.service("web").exposed().backedBy(net.localB, net.remoteA);
        var local = lab.cluster.service("local").externalLocal().backedBy(net.localB);
        lab.startProxy();
        measureRestarts("a few", local.healthCheckPort());
        lab.stopProxy();

        try {
            forEachService(this::create);
            lab.launch(lab.variant.command(lab.withKubeconfig()));
            await().atMost(LONGEST_START).until(() -> answers(local.healthCheckPort()));
            lab.awaitReady();
            measureRestarts(Integer.toString(SERVICES), local.healthCheckPort());

            List<Traffic.Client> clients = new ArrayList<>();
            for (int number = 0; number < SERVICES; number += 49) {
                clients.add(new Traffic.Client(number % 2 == 0 ? net.localA : net.node, clusterIp(number)));
            }
            for (boolean v6 : List.of(false, true)) {
                web.externalFrontends(net.node, v6)
                        .forEach(frontend -> clients.add(new Traffic.Client(net.outsider, frontend)));
                clients.add(new Traffic.Client(net.outsider, local.loadBalancerIp(v6)));
            }
            try (Traffic traffic = new Traffic(clients)) {
                for (Variant next : List.of(lab.variant, lab.variant.asUpstream())) {
                    lab.proxy.stop();
                    lab.launch(next.command(lab.withKubeconfig()));
                    await().atMost(LONGEST_START).until(() -> answers(local.healthCheckPort()));
                    lab.settle();
                    traffic.assertNoNewConnectionFailed();
                    traffic.assertHeldConnectionsLive();
                }
            }
            assertThat(lab.rules()).noneMatch(rule -> rule.matches("\\S+ nat .*KUBE-SVC-(AT|TCP)-.*"));
            assertThat(IntStream.range(0, SERVICES)
                            .mapToObj(number -> net.localA.connect(clusterIp(number), Lab.PATIENCE)))
                    .hasOnlyElementsOfType(Outcome.Reached.class);
            System.out.println("kube-proxy serves every Service; deleting them");
        } finally {
            lab.stopProxy();
            // One by one, as a request that deleted them all would time out.
            forEachService(number -> {
                api.services()
                        .inNamespace(LabService.NAMESPACE)
                        .withName("bulk-" + number)
                        .delete();
                api.discovery()
                        .v1()
                        .endpointSlices()
                        .inNamespace(LabService.NAMESPACE)
                        .withName("bulk-" + number)
                        .delete();
            });
        }
    }

    /** From SIGTERM to the first 200, with the new process started as soon as the old one has ended. */
    private void measureRestarts(String services, int healthCheckPort) {
        List<String> command = lab.variant.command(lab.withKubeconfig());
        for (int restart = 0; restart < RESTARTS; restart++) {
            await().until(() -> answers(healthCheckPort));
            long stopped = System.nanoTime();
            assertThat(lab.proxy.stop()).isZero();
            lab.launch(command);
            System.out.printf(
                    "%s, %s Services: a restart closes port 10256 for %d ms and a health-check node port for %d ms%n",
                    lab.variant,
                    services,
                    millisUntilAnswer(10256, stopped),
                    millisUntilAnswer(healthCheckPort, stopped));
            lab.awaitReady();
        }
    }

    private long millisUntilAnswer(int port, long sinceNanos) {
        await().atMost(LONGEST_START).pollInterval(Duration.ofMillis(20)).until(() -> answers(port));
        return Duration.ofNanos(System.nanoTime() - sinceNanos).toMillis();
    }

    private boolean answers(int port) {
        return net.outsider.get(net.node.v4(), port, "/healthz").status() == 200;
    }

    private void create(int number) {
        clusterIps.put(
                number,
                api.resource(new ServiceBuilder()
                                .withNewMetadata()
                                .withNamespace(LabService.NAMESPACE)
                                .withName("bulk-" + number)
                                .endMetadata()
                                .withNewSpec()
                                .addNewPort()
                                .withPort(80)
                                .endPort()
                                .endSpec()
                                .build())
                        .create()
                        .getSpec()
                        .getClusterIP());
        api.raw(SLICES_PATH, "POST", """
                {"metadata": {"name": "bulk-%1$d", "labels": {"kubernetes.io/service-name": "bulk-%1$d"}},
                 "addressType": "IPv4", "ports": [{"port": 8080}],
                 "endpoints": [{"addresses": ["%2$s"], "nodeName": "node-b"}, {"addresses": ["%3$s"], "nodeName": "node-b"}]}""".formatted(number, net.remoteA.v4(), net.remoteB.v4()));
    }

    private static void forEachService(IntConsumer action) {
        IntStream.range(0, SERVICES).parallel().forEach(action);
    }

    private Address clusterIp(int number) {
        return Address.tcp(clusterIps.get(number), 80);
    }
}
