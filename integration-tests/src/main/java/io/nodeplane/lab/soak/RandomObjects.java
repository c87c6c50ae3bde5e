package io.nodeplane.lab.soak;

import io.fabric8.kubernetes.api.model.LoadBalancerIngressBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.ServiceSpecBuilder;
import io.fabric8.kubernetes.api.model.ServiceStatus;
import io.fabric8.kubernetes.api.model.ServiceStatusBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Variant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes Services and slices that the API server accepts, that use every feature, and that often collide. */
final class RandomObjects {
    /** Never 80: these Services share addresses with the untouched ones, but must not contest a frontend of theirs. */
    private static final List<Integer> PORTS = List.of(53, 443, 8443);

    /**
     * What stays the same while a Service lives.
     *
     * @param number gives its node ports, and cluster IPs from the band that the API server does not hand out
     */
    record Identity(String name, int number, List<String> families, List<String> protocols) {}

    private final Random random;
    private final int oneSchedulerIn;
    private final List<Host> realPods;

    RandomObjects(Random random, List<Host> realPods, Variant variant) {
        // There a hash takes thousands of elements, which nft is slow to list.
        this.oneSchedulerIn = variant.nftables() ? 25 : 3;
        this.random = random;
        this.realPods = realPods;
    }

    Identity identity(String name, int number) {
        return new Identity(
                name,
                number,
                pick(List.of(List.of("IPv4", "IPv6"), List.of("IPv6", "IPv4"), List.of("IPv4"), List.of("IPv6"))),
                PORTS.stream().map(_ -> pick("TCP", "TCP", "UDP", "SCTP")).toList());
    }

    Service service(Identity identity, boolean healthChecked) {
        String type = healthChecked ? "LoadBalancer" : pick("ClusterIP", "NodePort", "LoadBalancer");
        boolean hasNodePorts = !type.equals("ClusterIP");
        int firstNodePort = 30_000 + (PORTS.size() + 1) * identity.number();
        int host = 2 + 4 * identity.number();
        ServiceSpecBuilder spec = new ServiceSpecBuilder()
                .withType(type)
                .withIpFamilies(identity.families())
                .withIpFamilyPolicy(identity.families().size() == 2 ? "RequireDualStack" : "SingleStack")
                .withClusterIP(clusterIp(identity.families().getFirst(), host))
                .withClusterIPs(identity.families().stream()
                        .map(family -> clusterIp(family, host))
                        .toList())
                .withInternalTrafficPolicy(pick("Cluster", "Cluster", "Local"))
                .withSessionAffinity(pick("None", "None", "ClientIP"));
        for (int i = random.nextInt(PORTS.size()); i < PORTS.size(); i++) {
            spec.addNewPort()
                    .withName("p" + i)
                    .withProtocol(identity.protocols().get(i))
                    .withPort(PORTS.get(i))
                    .withNodePort(hasNodePorts ? firstNodePort + i : 0)
                    .endPort();
        }
        if (oneIn(3)) {
            spec.withExternalIPs("198.18.0." + upTo(9), "2001:db8:e::" + upTo(9));
        }
        if (type.equals("NodePort")) {
            spec.withExternalTrafficPolicy(pick("Cluster", "Local"));
        }
        if (type.equals("LoadBalancer")) {
            spec.withLoadBalancerSourceRanges(pick(List.of(
                    List.<String>of(),
                    List.of("192.168.50.0/24", "10.0.0.0/8"),
                    List.of("fd00::/8"),
                    List.of("0.0.0.0/0"))));
        }
        if (healthChecked) {
            spec.withExternalTrafficPolicy("Local").withHealthCheckNodePort(firstNodePort + PORTS.size());
        }
        return new ServiceBuilder()
                .withNewMetadata()
                .withNamespace(LabService.NAMESPACE)
                .withName(identity.name())
                .addToLabels(
                        healthChecked ? Map.of() : sometimes(15, "service.kubernetes.io/service-proxy-name", "another"))
                .addToAnnotations(
                        sometimes(oneSchedulerIn, "nodeplane.io/ipvs-scheduler", pick("wrr", "wlc", "mh", "sh")))
                .endMetadata()
                .withSpec(spec.build())
                .build();
    }

    ServiceStatus status() {
        return new ServiceStatusBuilder()
                .withNewLoadBalancer()
                .withIngress(Stream.of("198.19.0." + upTo(30), "2001:db8:b::" + upTo(30))
                        .map(ip -> new LoadBalancerIngressBuilder()
                                .withIp(ip)
                                .withIpMode(pick("VIP", "VIP", "Proxy"))
                                .build())
                        .toList())
                .endLoadBalancer()
                .build();
    }

    EndpointSlice slice(Identity service, boolean v6, int index) {
        boolean hinted = oneIn(4);
        return new EndpointSliceBuilder()
                .withNewMetadata()
                .withNamespace(LabService.NAMESPACE)
                .withName(service.name() + (v6 ? "-v6-" : "-v4-") + index)
                .addToLabels("kubernetes.io/service-name", service.name())
                .addToAnnotations(sometimes(4, "nodeplane.io/weight", "3"))
                .endMetadata()
                .withAddressType(v6 ? "IPv6" : "IPv4")
                .withPorts(IntStream.range(0, PORTS.size())
                        .mapToObj(i -> new EndpointPort(
                                null,
                                "p" + i,
                                Network.POD_PORT + i,
                                service.protocols().get(i)))
                        .toList())
                .withEndpoints(Stream.generate(() -> endpoint(v6, hinted))
                        .limit(random.nextInt(5))
                        .toList())
                .build();
    }

    private Endpoint endpoint(boolean v6, boolean hinted) {
        Host pod = pick(realPods);
        String address = oneIn(4) ? (v6 ? pod.v6() : pod.v4()) : (v6 ? "fd00:244:3::" : "10.244.3.") + upTo(12);
        boolean serving = !oneIn(6);
        boolean terminating = oneIn(5);
        EndpointBuilder endpoint = new EndpointBuilder()
                .withAddresses(address)
                .withNodeName(pick(Network.NODE_NAME, "node-b", "node-b"))
                .withNewConditions(serving && !terminating, serving, terminating);
        if (hinted) {
            endpoint.editOrNewHints()
                    .addNewForZone(pick(Cluster.ZONE, "zone-b"))
                    .addNewForNode(pick(Network.NODE_NAME, "node-b", "node-c"))
                    .endHints();
        }
        return endpoint.build();
    }

    private static String clusterIp(String family, int host) {
        return family.equals("IPv4") ? "10.96.0." + host : "fd00:96::" + Integer.toHexString(host);
    }

    private Map<String, String> sometimes(int times, String key, String value) {
        return oneIn(times) ? Map.of(key, value) : Map.of();
    }

    private boolean oneIn(int times) {
        return random.nextInt(times) == 0;
    }

    private int upTo(int most) {
        return 1 + random.nextInt(most);
    }

    private String pick(String... choices) {
        return pick(List.of(choices));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
