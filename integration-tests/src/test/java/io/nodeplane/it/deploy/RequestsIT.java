package io.nodeplane.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.lab.Manual;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Documents;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import tools.jackson.databind.JsonNode;

/** What the container uses, as the kubelet counts it, in the cluster that its requests are meant for. */
@Tag("deploy-scale")
@ExtendWith(SiteExtension.class)
class RequestsIT {
    private static final int SERVICES = 5_000;
    private static final int ENDPOINTS = 10;
    private static final int CHANGES = 40;

    @Test
    void theMemoryRequestHoldsFiveThousandServices(Site site) {
        KubernetesClient api = site.cluster().api();
        IntStream.range(0, SERVICES).parallel().forEach(number -> create(api, number));
        site.joinForDaemonSets();
        site.run(Manual.INSTALL.commands("The DaemonSet"));
        Pod pod = site.proxyPods().getFirst();
        Quantity request = pod.getSpec()
                .getContainers()
                .getFirst()
                .getResources()
                .getRequests()
                .get("memory");

        long cpuBefore = usage(site).at("/cpu/usageCoreNanoSeconds").asLong();
        for (int number = 0; number < CHANGES; number++) {
            api.resource(slice(number, ENDPOINTS - 1)).update();
            Wait.pause(Duration.ofSeconds(1));
        }
        JsonNode usage = usage(site);

        long workingSet = usage.at("/memory/workingSetBytes").asLong();
        System.out.printf(
                "        working set %d MiB, %d ms of CPU for each change%n",
                workingSet >> 20, (usage.at("/cpu/usageCoreNanoSeconds").asLong() - cpuBefore) / CHANGES / 1_000_000);
        assertThat(site.nat().lines().filter(rule -> rule.contains("--to-destination 10.128.")))
                .hasSize(SERVICES * ENDPOINTS - CHANGES);
        assertThat(workingSet)
                .isPositive()
                .isLessThan(request.getNumericalAmount().longValue());
    }

    /** The kubelet samples every 10 to 15 s. */
    private static JsonNode usage(Site site) {
        Wait.pause(Duration.ofSeconds(20));
        return Documents.parse(site.run("""
                kubectl get --raw /api/v1/nodes/$NODE/proxy/stats/summary |
                  jq '.pods[].containers[] | select(.name == "nodeplane")'
                """));
    }

    private static void create(KubernetesClient api, int number) {
        api.resource(new ServiceBuilder()
                        .withNewMetadata()
                        .withNamespace("default")
                        .withName("service-" + number)
                        .endMetadata()
                        .withNewSpec()
                        .withClusterIP("10.96.%d.%d".formatted(1 + number / 250, 1 + number % 250))
                        .addNewPort()
                        .withPort(80)
                        .endPort()
                        .endSpec()
                        .build())
                .create();
        api.resource(slice(number, ENDPOINTS)).create();
    }

    private static EndpointSlice slice(int number, int endpoints) {
        return new EndpointSliceBuilder()
                .withNewMetadata()
                .withNamespace("default")
                .withName("service-" + number)
                .addToLabels("kubernetes.io/service-name", "service-" + number)
                .endMetadata()
                .withAddressType("IPv4")
                .addNewPort()
                .withPort(8080)
                .endPort()
                .withEndpoints(IntStream.range(number * ENDPOINTS, number * ENDPOINTS + endpoints)
                        .mapToObj(pod -> new EndpointBuilder()
                                .withAddresses("10.128.%d.%d".formatted(pod / 250, 1 + pod % 250))
                                .withNodeName("elsewhere")
                                .build())
                        .toList())
                .build();
    }
}
