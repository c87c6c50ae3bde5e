package io.nodeplane.lab;

import io.fabric8.kubernetes.api.model.ClientIPConfig;
import io.fabric8.kubernetes.api.model.LoadBalancerIngressBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.ServicePortBuilder;
import io.fabric8.kubernetes.api.model.ServiceSpec;
import io.fabric8.kubernetes.api.model.SessionAffinityConfig;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSliceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A dual-stack Service on the real API server. Describe it, and {@link #backedBy} creates it with its slices. */
public final class LabService {
    public static final String NAMESPACE = "default";
    static final String LABEL = "lab";

    private static final int PORT = 80;

    private final KubernetesClient api;
    private final int number;
    private Service object;
    private String ipMode = "VIP";
    private boolean created;

    LabService(KubernetesClient api, String name, int number) {
        this.api = api;
        this.number = number;
        this.object = new ServiceBuilder()
                .withNewMetadata()
                .withNamespace(NAMESPACE)
                .withName(name + "-" + number)
                .addToLabels(LABEL, "true")
                .endMetadata()
                .withNewSpec()
                .withIpFamilyPolicy("RequireDualStack")
                .addNewPort()
                .withName("main")
                .withProtocol("TCP")
                .withPort(PORT)
                .endPort()
                .endSpec()
                .build();
    }

    public LabService protocol(String protocol) {
        return with(spec -> spec.getPorts().getFirst().setProtocol(protocol));
    }

    /** Adds port 81, which leads to the pods' second port. */
    public LabService secondPort() {
        return with(spec -> spec.getPorts()
                .add(new ServicePortBuilder()
                        .withName("second")
                        .withProtocol("TCP")
                        .withPort(PORT + 1)
                        .build()));
    }

    /** Gives it every external frontend: a node port, an external IP and a load balancer IP, in both families. */
    public LabService exposed() {
        return with(spec -> {
            spec.setType("LoadBalancer");
            spec.setExternalIPs(List.of(externalIp(false).ip(), externalIp(true).ip()));
        });
    }

    /** As {@link #exposed}, under the external Local policy. */
    public LabService externalLocal() {
        return exposed().with(spec -> spec.setExternalTrafficPolicy("Local"));
    }

    public LabService sourceRanges(String... ranges) {
        return with(spec -> spec.setLoadBalancerSourceRanges(List.of(ranges)));
    }

    public LabService sticky(int seconds) {
        return with(spec -> {
            spec.setSessionAffinity("ClientIP");
            spec.setSessionAffinityConfig(new SessionAffinityConfig(new ClientIPConfig(seconds)));
        });
    }

    public LabService ipMode(String mode) {
        ipMode = mode;
        return this;
    }

    /** Changes the spec, on the server too if the Service exists. */
    public LabService with(Consumer<ServiceSpec> change) {
        return edit(service -> change.accept(service.getSpec()));
    }

    public LabService edit(Consumer<Service> change) {
        change.accept(object);
        if (created) {
            object = api.resource(object).update();
        }
        return this;
    }

    public LabService backedBy(Host... pods) {
        return withEndpoints(Stream.of(pods).map(Backing::ready).toArray(Backing[]::new));
    }

    public LabService withEndpoints(Backing... endpoints) {
        return withSlice("main", Map.of(), endpoints);
    }

    /** Writes one slice for each family, and the Service if it does not exist yet. */
    public LabService withSlice(String suffix, Map<String, String> annotations, Backing... endpoints) {
        for (boolean v6 : List.of(false, true)) {
            api.resource(slice(suffix, annotations, v6, endpoints)).createOr(existing -> existing.update());
        }
        if (!created) {
            create();
        }
        return this;
    }

    public void delete() {
        api.resource(object).delete();
    }

    public String name() {
        return object.getMetadata().getName();
    }

    public Address clusterIp() {
        return clusterIp(false);
    }

    public Address clusterIp(boolean v6) {
        return at(object.getSpec().getClusterIPs().get(v6 ? 1 : 0), PORT);
    }

    public Address externalIp(boolean v6) {
        return at(v6 ? "2001:db8:e::" + number : "198.18." + number / 250 + "." + (1 + number % 250), PORT);
    }

    public Address loadBalancerIp(boolean v6) {
        return at(v6 ? "2001:db8:b::" + number : "198.19." + number / 250 + "." + (1 + number % 250), PORT);
    }

    public Address nodePort(String nodeAddress) {
        return at(nodeAddress, object.getSpec().getPorts().getFirst().getNodePort());
    }

    /** The node port, the external IP and the load balancer IP. */
    public List<Address> externalFrontends(Host node, boolean v6) {
        return List.of(nodePort(v6 ? node.v6() : node.v4()), externalIp(v6), loadBalancerIp(v6));
    }

    public int healthCheckPort() {
        return object.getSpec().getHealthCheckNodePort();
    }

    private void create() {
        object = api.resource(object).create();
        created = true;
        if (object.getSpec().getType().equals("LoadBalancer")) {
            object.getStatus()
                    .getLoadBalancer()
                    .setIngress(Stream.of(false, true)
                            .map(v6 -> new LoadBalancerIngressBuilder()
                                    .withIp(loadBalancerIp(v6).ip())
                                    .withIpMode(ipMode)
                                    .build())
                            .toList());
            object = api.resource(object).updateStatus();
        }
    }

    private EndpointSlice slice(String suffix, Map<String, String> annotations, boolean v6, Backing... endpoints) {
        List<EndpointPort> ports = object.getSpec().getPorts().stream()
                .map(port -> new EndpointPort(
                        null,
                        port.getName(),
                        Network.POD_PORT + (port.getName().equals("main") ? 0 : 1),
                        port.getProtocol()))
                .toList();
        return new EndpointSliceBuilder()
                .withNewMetadata()
                .withNamespace(NAMESPACE)
                .withName(name() + "-" + suffix + (v6 ? "-v6" : "-v4"))
                .addToLabels("kubernetes.io/service-name", name())
                .addToLabels(LABEL, "true")
                .addToAnnotations(
                        "endpoints.kubernetes.io/last-change-trigger-time",
                        Instant.now().toString())
                .addToAnnotations(annotations)
                .endMetadata()
                .withAddressType(v6 ? "IPv6" : "IPv4")
                .withPorts(ports)
                .withEndpoints(
                        Stream.of(endpoints).map(endpoint -> endpoint.toApi(v6)).toList())
                .build();
    }

    private Address at(String ip, int port) {
        return new Address(object.getSpec().getPorts().getFirst().getProtocol(), ip, port);
    }
}
