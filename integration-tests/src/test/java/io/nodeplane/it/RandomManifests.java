package io.nodeplane.it;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Network;
import java.util.Random;
import java.util.stream.Stream;

/** Makes Services and slices that use every feature, and often collide, from a seed. */
final class RandomManifests {
    private final Random random;

    RandomManifests(long seed) {
        random = new Random(seed);
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    /** A file with the Service of that number and a slice for each family. */
    String manifest(int number) {
        String protocol = pick("TCP", "TCP", "UDP", "SCTP");
        String service = """
                kind: Service
                metadata: {name: s%d, annotations: {nodeplane.io/ipvs-scheduler: %14$s}}
                spec:
                  type: %s
                  clusterIPs: [10.96.%3$d.%4$d, "fd00:96::%3$d:%4$d"]
                  ports: [{name: main, protocol: %5$s, port: 80, nodePort: %6$d}]
                  externalIPs: %7$s
                  internalTrafficPolicy: %8$s
                  externalTrafficPolicy: %9$s
                  healthCheckNodePort: %10$d
                  sessionAffinity: %11$s
                  loadBalancerSourceRanges: %12$s
                status: {loadBalancer: {ingress: [{ip: 198.19.0.%13$d}]}}
                """.formatted(
                        number,
                        pick("ClusterIP", "NodePort", "LoadBalancer"),
                        below(16),
                        // Few low bits, so that the trees grow deep.
                        1 + 16 * below(15),
                        protocol,
                        30_000 + below(500),
                        pick("[]", "[198.18.0." + (1 + below(40)) + ", \"2001:db8::1\"]"),
                        pick("Cluster", "Cluster", "Local"),
                        pick("Cluster", "Local"),
                        31_000 + below(300),
                        pick("None", "None", "ClientIP"),
                        pick("[]", "[192.168.50.0/24, 10.1.2.3/8]", "[\"fd00::/8\"]", "[0.0.0.0/0]"),
                        1 + below(250),
                        pick("null", "null", "wrr", "mh"));
        return service + slice(number, protocol, "IPv4", "10.244.0.") + slice(number, protocol, "IPv6", "fd00:244::");
    }

    private String slice(int number, String protocol, String family, String prefix) {
        String endpoints = Stream.generate(() -> "{addresses: [\"%s%d\"], nodeName: %s, conditions: %s}"
                        .formatted(
                                prefix,
                                1 + below(30),
                                pick(Network.NODE_NAME, "node-b", "node-b", "null"),
                                pick(
                                        "{}",
                                        "{}",
                                        "{}",
                                        "{ready: false, terminating: true}",
                                        "{ready: false, serving: false}")))
                .limit(below(3) == 0 ? 0 : below(9))
                .collect(joining(", "));
        return """
                ---
                kind: EndpointSlice
                metadata: {name: s%1$d-%3$s, labels: {kubernetes.io/service-name: s%1$d}, annotations: {nodeplane.io/weight: %5$s}}
                addressType: %3$s
                ports: [{name: main, protocol: %2$s, port: 8080}]
                endpoints: [%4$s]
                """.formatted(number, protocol, family, endpoints, pick("null", "3"));
    }

    private String pick(String... choices) {
        return choices[below(choices.length)];
    }
}
