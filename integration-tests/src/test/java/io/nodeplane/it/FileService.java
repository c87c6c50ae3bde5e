package io.nodeplane.it;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import java.util.stream.Stream;

/** A Service and its slices as the text of a file, for objects that an API server would refuse or hand over one by one. */
record FileService(String name, String text) {
    static final String MAIN_PORT = "{name: main, port: 80}";
    static final String MAIN_TARGET = "{name: main, port: 8080}";

    static FileService plain(String name, Address clusterIp) {
        return of(name, specAt(clusterIp));
    }

    /** The spec of a Service with that address and the port {@code main}. */
    static String specAt(Address clusterIp) {
        return "clusterIP: %s, ports: [%s]".formatted(clusterIp.ip(), MAIN_PORT);
    }

    static FileService of(String name, String spec) {
        return of(name, "", spec, "");
    }

    /** Each part is what stands between the braces of a YAML mapping, and may be empty. */
    static FileService of(String name, String metadata, String spec, String ingress) {
        return new FileService(name, """
                ---
                {kind: Service, metadata: {name: %s, %s}, spec: {%s}, status: {loadBalancer: {ingress: [%s]}}}
                """.formatted(name, metadata, spec, ingress));
    }

    /** Adds an IPv4 slice for the port {@code main}. */
    FileService backedBy(Host... pods) {
        return slice(
                "IPv4",
                MAIN_TARGET,
                Stream.of(pods).map(pod -> endpoint(pod.v4(), pod)).collect(joining(", ")));
    }

    FileService backedInIpv6By(Host pod) {
        return slice("IPv6", MAIN_TARGET, endpoint(pod.v6(), pod));
    }

    /** Slices sort in the order in which they were added. */
    FileService slice(String family, String ports, String endpoints) {
        return new FileService(name, text + """
                ---
                {kind: EndpointSlice, metadata: {name: %1$s-%2$03d, labels: {kubernetes.io/service-name: %1$s}}, addressType: %3$s, ports: [%4$s], endpoints: [%5$s]}
                """.formatted(name, text.lines().count(), family, ports, endpoints));
    }

    static String endpoint(String address, Host pod) {
        return "{addresses: ['%s'], nodeName: %s}".formatted(address, pod.nodeName());
    }
}
