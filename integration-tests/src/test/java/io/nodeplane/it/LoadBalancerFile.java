package io.nodeplane.it;

import static java.util.stream.Collectors.joining;

import io.nodeplane.lab.Host;
import java.util.List;
import java.util.stream.Stream;

/** The text of a dual-stack LoadBalancer Service with its slices. Its name and cluster IPs follow from its port. */
final class LoadBalancerFile {
    private LoadBalancerFile() {}

    /** Any further fields of the spec must end with a comma. */
    static String of(List<String> addresses, String protocol, int port, String moreSpec, Host... pods) {
        String spec = moreSpec
                + "type: LoadBalancer, clusterIPs: [10.96.7.%1$d, 'fd00:96::7:%1$d'], ports: [{name: main, port: %1$d, protocol: %2$s}]"
                        .formatted(port, protocol);
        String ingress = addresses.stream().map("{ip: '%s'}"::formatted).collect(joining(", "));
        FileService service = FileService.of("port" + port, "", spec, ingress);
        for (boolean v6 : List.of(false, true)) {
            service = service.slice(
                    v6 ? "IPv6" : "IPv4",
                    "{name: main, port: 8080, protocol: " + protocol + "}",
                    Stream.of(pods)
                            .map(pod -> FileService.endpoint(v6 ? pod.v6() : pod.v4(), pod))
                            .collect(joining(", ")));
        }
        return service.text();
    }
}
