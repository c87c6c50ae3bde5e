package io.nodeplane.it;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Responder;
import java.util.stream.IntStream;

/** One Service with thousands of endpoints behind the peer, in slices of 250. */
record LargeService(String name, Address clusterIp, String moreSpec, int endpoints) {
    static final int POD_PORT = 8090;
    static final String EXTERNAL_LOCAL = ", type: NodePort, externalTrafficPolicy: Local";
    static final String EXTERNAL_CLUSTER = ", type: NodePort";
    static final String AFFINITY = ", sessionAffinity: ClientIP";

    private static final int SLICE = 250;

    /** Routes the endpoints' addresses to the peer, which answers on all of them as "crowd". */
    static Responder serve(Network net) {
        net.node.namespace().ip("route replace 10.244.128.0/17 via 192.168.50.11");
        net.remoteA.namespace().ip("route replace local 10.244.128.0/17 dev lo");
        return new Responder("crowd", net.remoteA.namespace(), Address.tcp("0.0.0.0", POD_PORT));
    }

    static String address(int endpoint) {
        return "10.244." + (128 + endpoint / SLICE) + "." + (1 + endpoint % SLICE);
    }

    LargeService withEndpoints(int count) {
        return new LargeService(name, clusterIp, moreSpec, count);
    }

    int nodePort() {
        return 31_900 + Integer.parseInt(clusterIp.ip().replaceFirst(".*\\.", ""));
    }

    FileService file() {
        return file(", nodeName: node-b");
    }

    /** As hand-written slices often are. */
    FileService fileWithoutNodeNames() {
        return file("");
    }

    private FileService file(String place) {
        FileService service = FileService.of(
                name,
                "clusterIP: %s, ports: [{name: main, port: 80, nodePort: %d}]%s"
                        .formatted(clusterIp.ip(), moreSpec.contains("NodePort") ? nodePort() : 0, moreSpec));
        for (int first = 0; first < endpoints; first += SLICE) {
            service = service.slice(
                    "IPv4",
                    "{name: main, port: " + POD_PORT + "}",
                    IntStream.range(first, Math.min(endpoints, first + SLICE))
                            .mapToObj(endpoint -> "{addresses: [" + address(endpoint) + "]" + place + "}")
                            .collect(joining(", ")));
        }
        return service;
    }
}
