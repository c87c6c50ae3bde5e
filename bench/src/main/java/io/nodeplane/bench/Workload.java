package io.nodeplane.bench;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Network;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** A cluster of ClusterIP Services, each with one slice as the control plane would write it. */
final class Workload {
    static final int ENDPOINTS = 10;
    static final int NODES = 100;

    private Workload() {}

    static String clusterIp(int service) {
        return "10.96." + (1 + service / 250) + "." + (1 + service % 250);
    }

    /** An address in 10.128.0.0/10, unique to the Service and the position. */
    static String podIp(int service, int position) {
        int number = service * (ENDPOINTS + 1) + position;
        return "10." + (128 + (number >> 16)) + "." + (number >> 8 & 255) + "." + (number & 255);
    }

    static List<String> usualPods(int service) {
        return IntStream.range(0, ENDPOINTS)
                .mapToObj(position -> podIp(service, position))
                .toList();
    }

    static String service(int number) {
        return """
                {"apiVersion": "v1", "kind": "Service",
                 "metadata": {"name": "svc-%1$d", "namespace": "default", "labels": {"app": "svc-%1$d", "lab": "true"}},
                 "spec": {"clusterIP": "%2$s", "selector": {"app": "svc-%1$d"},
                          "ports": [{"name": "http", "protocol": "TCP", "port": 80, "targetPort": 8080}]}}""".formatted(number, clusterIp(number));
    }

    /** One endpoint in {@link #NODES} runs on the node under test. */
    static String slice(int number, List<String> pods) {
        String endpoints = IntStream.range(0, pods.size())
                .mapToObj(position -> {
                    int node = (number * ENDPOINTS + position) % NODES;
                    return """
                            {"addresses": ["%s"], "nodeName": "%s", "zone": "zone-a",
                             "conditions": {"ready": true, "serving": true, "terminating": false},
                             "targetRef": {"kind": "Pod", "namespace": "default", "name": "svc-%d-5d8f7c9b64-%d", "uid": "%s"}}""".formatted(
                                    pods.get(position),
                                    node == NODES - 1 ? Network.NODE_NAME : "node-" + node,
                                    number,
                                    position,
                                    new UUID(number, position));
                })
                .collect(joining(","));
        return """
                {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
                 "metadata": {"name": "svc-%1$d-x7k2p", "namespace": "default",
                              "labels": {"kubernetes.io/service-name": "svc-%1$d", "lab": "true",
                                         "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io"}},
                 "ports": [{"name": "http", "protocol": "TCP", "port": 8080}], "endpoints": [%2$s]}""".formatted(number, endpoints);
    }
}
