package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.Claim;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A Service on port 80 of 10.96.0.{number}. A load balancer has 198.18.0.{number} and a node port too. */
record TestService(int number, Protocol protocol, boolean isLoadBalancer) {
    static final TestService WEB = new TestService(1, Protocol.TCP, false);
    static final TestService DNS = new TestService(2, Protocol.UDP, false);
    static final TestService SHOP = new TestService(3, Protocol.TCP, true);

    static final String POD_A = "10.244.0.1:8080";
    static final String POD_B = "10.244.0.2:8080";

    @SafeVarargs
    static List<ClusterEvent> all(List<ClusterEvent>... batches) {
        List<ClusterEvent> events = new ArrayList<>();
        for (List<ClusterEvent> batch : batches) {
            events.addAll(batch);
        }
        return events;
    }

    Claim clusterIp() {
        return new Claim(protocol, IpPort.parse("10.96.0." + number + ":80"));
    }

    List<ClusterEvent> backedBy(String... pods) {
        Service service = new Service(
                name(),
                "",
                Instant.EPOCH,
                List.of(new Service.Port("", protocol, 80, isLoadBalancer ? 30_000 + number : 0)),
                List.of(clusterIp().at().address()),
                List.of(),
                isLoadBalancer ? List.of(IpAddress.parse("198.18.0." + number)) : List.of(),
                isLoadBalancer ? new SourceRanges.Only(List.of(Cidr.parse("172.16.0.0/12"))) : SourceRanges.ANYONE,
                TrafficPolicy.CLUSTER,
                TrafficPolicy.CLUSTER,
                0,
                0,
                "");
        List<Endpoint> endpoints = Stream.of(pods)
                .map(pod -> new Endpoint(
                        IpPort.parse(pod).address(), Endpoint.Condition.READY, "here", List.of(), List.of()))
                .toList();
        Slice slice = new Slice(
                name(),
                name(),
                IpFamily.IPV4,
                List.of(new Slice.Port("", protocol, 8080)),
                endpoints,
                Weight.parse("1"),
                null);
        return List.of(new ClusterEvent.ServiceSet(service), new ClusterEvent.SliceSet(slice));
    }

    List<ClusterEvent> deleted() {
        return List.of(new ClusterEvent.ServiceGone(name()), new ClusterEvent.SliceGone(name()));
    }

    private ObjectName name() {
        return new ObjectName("default", "s" + number);
    }
}
