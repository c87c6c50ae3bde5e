package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.LoadBalancerIngressBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.nodeplane.it.Traffic;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Responder;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Services of each kind in front of real pods, with clients in a pod, on the node and outside. The lab's own servers
 * answer inside the pods' networks, as BusyBox has none for UDP. The real controller writes the slices, so a pod that
 * turns unready for a moment loses its traffic.
 */
final class ServedPods implements AutoCloseable {
    private static final int PORT = 9000;

    private final Scenario lab;
    private final Deque<Runnable> teardown = new ArrayDeque<>();
    private final List<Host> backends;
    private final Host insider;
    private final Host outsider;
    private final List<Service> services;
    private final Service local;
    private final Service sticky;

    ServedPods(Scenario lab, List<LabPod> servers, LabPod client) {
        this.lab = lab;
        backends = servers.stream().map(this::serve).toList();
        insider = enter(client);
        outsider = lab.machine().attachOutsider(closedAtTheEnd(new Namespace("outside")));
        local = create("local", 1, "TCP", "externalTrafficPolicy: Local");
        sticky = create("sticky", 2, "TCP", "sessionAffinity: ClientIP");
        services = List.of(local, sticky, create("web", 3, "TCP", ""), create("dns", 4, "UDP", ""));
        for (Service service : services) {
            eventually(() -> assertThat(lab
                            .api()
                            .discovery()
                            .v1()
                            .endpointSlices()
                            .inNamespace(lab.namespace())
                            .withLabel(
                                    "kubernetes.io/service-name",
                                    service.getMetadata().getName())
                            .list()
                            .getItems()
                            .stream()
                            .flatMap(slice -> slice.getEndpoints().stream()))
                    .hasSameSizeAs(backends));
        }
        clients()
                .forEach(each -> eventually(() -> assertThat(each.host().connect(each.target()))
                        .as("%s", each)
                        .isInstanceOf(Outcome.Reached.class)));
    }

    List<Traffic.Client> clients() {
        return services.stream().flatMap(this::clientsOf).toList();
    }

    /** Who answers each client of the Service with affinity. */
    Map<Traffic.Client, Set<String>> stickyEndpoints() {
        return clientsOf(sticky)
                .collect(toMap(client -> client, client -> client.host().survey(client.target())));
    }

    void expectTheLocalPolicyToHold() {
        int healthCheckPort = local.getSpec().getHealthCheckNodePort();
        eventually(() -> assertThat(outsider.get(lab.machine().address(), healthCheckPort, "/")
                        .body())
                .contains("\"localEndpoints\": " + backends.size(), "\"serviceProxyHealthy\": true"));
        externalFrontends(local)
                .forEach(frontend -> assertThat(outsider.connect(frontend, Patience.LIMIT))
                        .isInstanceOfSatisfying(
                                Outcome.Reached.class,
                                answer -> assertThat(answer.seenSource()).isEqualTo(outsider.address(false))));
    }

    @Override
    public void close() {
        teardown.forEach(Runnable::run);
    }

    private Stream<Traffic.Client> clientsOf(Service service) {
        Address clusterIp = at(service, service.getSpec().getClusterIP());
        return Stream.concat(
                Stream.of(insider, lab.machine().host()).map(host -> new Traffic.Client(host, clusterIp)),
                externalFrontends(service).map(frontend -> new Traffic.Client(outsider, frontend)));
    }

    private Stream<Address> externalFrontends(Service service) {
        return Stream.of(
                at(service, lab.machine().address())
                        .withPort(service.getSpec().getPorts().getFirst().getNodePort()),
                at(service, service.getSpec().getExternalIPs().getFirst()),
                at(
                        service,
                        service.getStatus()
                                .getLoadBalancer()
                                .getIngress()
                                .getFirst()
                                .getIp()));
    }

    private static Address at(Service service, String ip) {
        return new Address(service.getSpec().getPorts().getFirst().getProtocol(), ip, PORT);
    }

    private Service create(String name, int number, String protocol, String moreSpec) {
        // With the node's number in its addresses, the Service competes with no other scenario's.
        String suffix = lab.node().name().replace("node-", "") + "." + number;
        lab.apply("""
                apiVersion: v1
                kind: Service
                metadata: {name: %s}
                spec:
                  type: LoadBalancer
                  selector: {role: backend}
                  ports: [{port: %d, protocol: %s}]
                  externalIPs: [198.18.%s]
                  %s
                """.formatted(name, PORT, protocol, suffix, moreSpec));
        var resource = lab.api().services().inNamespace(lab.namespace()).withName(name);
        teardown.push(resource::delete);
        Service service = resource.get();
        service.getStatus()
                .getLoadBalancer()
                .setIngress(List.of(new LoadBalancerIngressBuilder()
                        .withIp("198.19." + suffix)
                        .build()));
        return lab.api().resource(service).updateStatus();
    }

    private Host serve(LabPod pod) {
        Host host = enter(pod);
        for (String protocol : List.of("TCP", "UDP")) {
            teardown.push(new Responder(pod.name(), host.namespace(), new Address(protocol, host.v4(), PORT))::close);
        }
        pod.kubectl().run("label", "pod", pod.name(), "role=backend");
        return host;
    }

    private Host enter(LabPod pod) {
        Namespace network = Namespace.of("pod", lab.node().containerd().processOf(pod.containerId()));
        return new Host(
                pod.name(),
                closedAtTheEnd(network),
                pod.status().getPodIP(),
                "",
                lab.node().name(),
                false);
    }

    private Namespace closedAtTheEnd(Namespace namespace) {
        teardown.push(namespace::close);
        return namespace;
    }
}
