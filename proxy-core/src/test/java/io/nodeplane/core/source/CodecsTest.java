package io.nodeplane.core.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.kube.informer.Codec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

class CodecsTest {
    private final List<ClusterEvent> events = new ArrayList<>();

    @Test
    void aValueThatMakesNoSenseIsLeftOutAndTheRestServes() throws IOException {
        convert(Codecs.SLICE, """
                {"kind": "EndpointSlice", "addressType": "IPv4", "fromTheFuture": {},
                 "metadata": {"name": "a", "namespace": "n", "labels": {"kubernetes.io/service-name": "web"}},
                 "ports": [{"name": "all"}, {"port": 80}],
                 "endpoints": [{"addresses": ["fd00::1"]}, {"addresses": []}, {"addresses": ["10.0.0.1", "10.0.0.2"]}]}""");

        Slice slice = ((ClusterEvent.SliceSet) events.getFirst()).slice();
        assertThat(slice.ports()).containsExactly(new Slice.Port("", Protocol.TCP, 80));
        assertThat(slice.endpoints()).extracting(Endpoint::address).containsExactly(IpAddress.parse("10.0.0.1"));
    }

    @Test
    void sourceRangesThatAreAllUnreadableAdmitNobody() throws IOException {
        convert(Codecs.SERVICE, """
                {"kind": "Service", "metadata": {"name": "a"}, "spec": {"clusterIP": "10.0.0.1", "loadBalancerSourceRanges": ["x"]}}""");

        assertThat(((ClusterEvent.ServiceSet) events.getFirst()).service().loadBalancerSources())
                .isEqualTo(new SourceRanges.Only(List.of()));
    }

    @Test
    void aServiceThatBecomesAnExternalNameIsGone() throws IOException {
        convert(
                Codecs.SERVICE,
                "{\"kind\": \"Service\", \"metadata\": {\"name\": \"a\"}, \"spec\": {\"type\": \"ExternalName\"}}");

        assertThat(events).containsExactly(new ClusterEvent.ServiceGone(new ObjectName("default", "a")));
    }

    @Test
    void theNodesPrimaryAddressIsItsFirstInternalOne() throws IOException {
        convert(Codecs::node, """
                {"kind": "Node", "metadata": {"name": "a", "deletionTimestamp": "2026-01-01T00:00:00Z"}, "status": {"addresses": [
                  {"type": "Hostname", "address": "a"}, {"type": "ExternalIP", "address": "192.0.2.1"},
                  {"type": "InternalIP", "address": "fd00::1"}, {"type": "InternalIP", "address": "fd00::2"}]}}""");

        assertThat(events)
                .containsExactly(new ClusterEvent.NodeSet(new Node(
                        "", List.of(IpAddress.parse("fd00::1"), IpAddress.parse("192.0.2.1")), List.of(), false)));
    }

    private void convert(Codec<Conversion> codec, String json) throws IOException {
        events.addAll(codec.fromJson(JsonMapper.shared().readTree(json)).events());
    }
}
