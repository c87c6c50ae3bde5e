package io.nodeplane.agent.spec;

import java.util.List;
import java.util.stream.Stream;

/** The API's rule for the addresses of a pod or its host. */
public final class IpFamilies {
    private IpFamilies() {}

    /** The API accepts at most one IP of each family. The node's own family comes first. */
    public static List<String> oneOfEach(List<String> ips, List<String> hostIps) {
        boolean v6First = !hostIps.isEmpty() && hostIps.getFirst().contains(":");
        return Stream.of(v6First, !v6First)
                .flatMap(v6 -> ips.stream().filter(ip -> ip.contains(":") == v6).limit(1))
                .toList();
    }
}
