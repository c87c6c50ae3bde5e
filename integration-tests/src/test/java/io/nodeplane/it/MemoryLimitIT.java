package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.ServicePortBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.LabService;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The limit that the manual gives for 50,000 endpoints holds whatever their shape, the iptables tools included. */
class MemoryLimitIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final int LIMIT_MIB = 192;
    private static final int ENDPOINTS_IN_A_SLICE = 100;
    private static final String LABEL = "batch";

    private final KubernetesClient api = lab.cluster.api();
    private final Set<String> batches = ConcurrentHashMap.newKeySet();
    private final AtomicInteger objects = new AtomicInteger();
    private int rules;

    @AfterEach
    void deleteServices() {
        lab.cleanUp();
        // In batches, as deleting thousands takes longer than one request may.
        for (String batch : batches) {
            api.discovery()
                    .v1()
                    .endpointSlices()
                    .inNamespace(LabService.NAMESPACE)
                    .withLabel(LABEL, batch)
                    .delete();
            api.services()
                    .inNamespace(LabService.NAMESPACE)
                    .withLabel(LABEL, batch)
                    .delete();
        }
    }

    @Test
    @Tag("daemon")
    @Tag("slow")
    void hugeAnnotationsInTheMiddleOfAList() {
        create("a", 20, 1, 1, 0);
        create("m", 100, 1, 1, 250_000);
        create("z", 20, 1, 1, 0);

        expectAllWrittenUnderTheLimit("100 Services and slices with annotations of 250 kB");
    }

    @Test
    @Tag("scale")
    @Tag("iptables")
    void fiftyServicesOfAThousandEndpoints() {
        create("s", 50, 1, 1000, 0);

        expectAllWrittenUnderTheLimit("50 Services of 1,000 endpoints");
    }

    @Test
    @Tag("scale")
    @Tag("iptables")
    void fiftyServicesOfAHundredPorts() {
        create("s", 50, 100, 10, 0);

        expectAllWrittenUnderTheLimit("50 Services of 100 ports and 10 endpoints");
    }

    @Test
    @Tag("scale")
    @Tag("iptables")
    void fiveThousandServicesOfTenEndpoints() {
        create("s", 5000, 1, 10, 0);

        expectAllWrittenUnderTheLimit("5,000 Services of 10 endpoints");
    }

    private void expectAllWrittenUnderTheLimit(String shape) {
        Cgroup container = Cgroup.withMemory(LIMIT_MIB);
        long launched = System.nanoTime();
        lab.launch(container.around(lab.variant.command(lab.withKubeconfig())));

        await().atMost(Duration.ofMinutes(2))
                .failFast(() -> {
                    assertThat(container.oomKills())
                            .as("processes killed for lack of memory")
                            .isZero();
                    assertThat(lab.proxy.isAlive()).as(lab.proxy::log).isTrue();
                })
                .until(() -> lab.health("/readyz") == 200);

        System.out.printf(
                "%s: ready in %d ms; %s%n",
                shape, Duration.ofNanos(System.nanoTime() - launched).toMillis(), ProcessUsage.of(lab.proxy));
        assertThat(lab.rules().stream()
                        .filter(rule -> rule.contains("--to-destination 10.128."))
                        .count())
                .isEqualTo(rules);
        assertThat(container.oomKills()).isZero();
        assertThat(lab.proxy.log()).doesNotContain("Cannot list");
    }

    private void create(String prefix, int services, int ports, int endpoints, int annotationBytes) {
        List<CompletableFuture<Void>> writes = new ArrayList<>();
        try (var writers = Executors.newFixedThreadPool(8)) {
            for (int i = 0; i < services; i++) {
                String name = prefix + i;
                int firstPod = rules + i * endpoints;
                Runnable write = () -> {
                    createService(name, ports, annotationBytes);
                    for (int done = 0; done < endpoints; done += ENDPOINTS_IN_A_SLICE) {
                        int size = Math.min(ENDPOINTS_IN_A_SLICE, endpoints - done);
                        createSlice(name, ports, firstPod + done, size, annotationBytes);
                    }
                };
                writes.add(CompletableFuture.runAsync(write, writers));
            }
        }
        writes.forEach(CompletableFuture::join);
        rules += services * ports * endpoints;
    }

    private void createService(String name, int ports, int annotationBytes) {
        api.resource(new ServiceBuilder()
                        .withMetadata(metadata(name, name, annotationBytes))
                        .withNewSpec()
                        .withPorts(IntStream.range(0, ports)
                                .mapToObj(i -> new ServicePortBuilder()
                                        .withName("p" + i)
                                        .withPort(80 + i)
                                        .build())
                                .toList())
                        .endSpec()
                        .build())
                .create();
    }

    private void createSlice(String service, int ports, int firstPod, int pods, int annotationBytes) {
        api.resource(new EndpointSliceBuilder()
                        .withMetadata(metadata(service + "-" + firstPod, service, annotationBytes))
                        .withAddressType("IPv4")
                        .withPorts(IntStream.range(0, ports)
                                .mapToObj(i -> new EndpointPort(null, "p" + i, 8080 + i, "TCP"))
                                .toList())
                        .withEndpoints(IntStream.range(firstPod, firstPod + pods)
                                .mapToObj(MemoryLimitIT::endpoint)
                                .toList())
                        .build())
                .create();
    }

    /** The annotation is random, so that compression does not hide it. */
    private ObjectMeta metadata(String name, String service, int annotationBytes) {
        byte[] noise = new byte[annotationBytes * 3 / 4];
        ThreadLocalRandom.current().nextBytes(noise);
        String batch = Integer.toString(objects.getAndIncrement() / 400);
        batches.add(batch);
        return new ObjectMetaBuilder()
                .withNamespace(LabService.NAMESPACE)
                .withName(name)
                .withLabels(Map.of(LABEL, batch, "kubernetes.io/service-name", service))
                .withAnnotations(Map.of("padding", Base64.getEncoder().encodeToString(noise)))
                .build();
    }

    /** With all that the EndpointSlice controller writes. */
    private static Endpoint endpoint(int pod) {
        return new EndpointBuilder()
                .withAddresses(List.of("10.128." + pod / 250 + "." + (1 + pod % 250)))
                .withNewConditions(true, true, false)
                .withNodeName("worker-" + pod % 500)
                .withZone("zone-b")
                .withNewTargetRef()
                .withKind("Pod")
                .withNamespace(LabService.NAMESPACE)
                .withName("web-5d8f7c9b64-" + pod)
                .withUid(UUID.randomUUID().toString())
                .endTargetRef()
                .build();
    }
}
