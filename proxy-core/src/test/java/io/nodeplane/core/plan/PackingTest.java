package io.nodeplane.core.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackingTest {
    @ParameterizedTest
    @CsvSource({"0.0.0.1, 255.255.255.255", "::1, ffff:8000:1:ffff:8000:2:ffff:fffe"})
    void endpointsAndDestinationsComeBackAsTheyWentIn(String lowest, String highest) {
        IpAddress low = IpAddress.parse(lowest);
        IpAddress high = IpAddress.parse(highest);
        ObjectName name = new ObjectName("default", "web");
        List<Endpoint> endpoints = List.of(
                new Endpoint(high, Endpoint.Condition.DEAD, "", List.of(), List.of()),
                new Endpoint(low, Endpoint.Condition.READY, "here", List.of("zone-a"), List.of("here")));
        Destination first = new Destination(new IpPort(low, 1), Destination.Hairpin.NEVER, 1);
        Destination last =
                new Destination(new IpPort(high, 65_535), Destination.Hairpin.FROM_ANOTHER_NODE, Weight.LARGEST);
        Route.Balance route = new Route.Balance(List.of(last, first));

        assertThat(new Slice(name, name, low.family(), List.of(), endpoints, Weight.DEFAULT, null).endpoints())
                .isEqualTo(endpoints);
        assertThat(route.destinations()).isEqualTo(List.of(first, last)).hasSameHashCodeAs(List.of(first, last));
        assertThat(route)
                .isEqualTo(new Route.Balance(List.of(first, last)))
                .isNotEqualTo(new Route.Balance(List.of(first)));
    }

    @Test
    void aRouteHasOneFamily() {
        List<Destination> mixed = Stream.of("10.0.0.1:80", "[fd00::1]:80")
                .map(at -> new Destination(IpPort.parse(at), Destination.Hairpin.NEVER, 1))
                .toList();

        assertThatThrownBy(() -> new Route.Balance(mixed)).hasMessage("fd00::1 is not an IPv4 address");
    }
}
