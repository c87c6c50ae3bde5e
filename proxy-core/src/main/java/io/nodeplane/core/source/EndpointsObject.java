package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpFamily;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A plain Endpoints object from a file. It becomes slices, as the control plane's mirroring would make them. */
final class EndpointsObject extends ApiObject {
    private record Subset(
            @Nullable List<Address> addresses,
            @Nullable List<Address> notReadyAddresses,
            @Nullable List<SlicePort> ports) {}

    private record Address(@Nullable String ip, @Nullable String nodeName) {}

    @JsonProperty
    private @Nullable List<Subset> subsets;

    @Override
    List<ClusterEvent> toEvents(FieldReader fields) {
        List<ClusterEvent> events = new ArrayList<>();
        List<Subset> all = FieldReader.list(subsets);
        for (int i = 0; i < all.size(); i++) {
            String path = "subsets." + i;
            Subset subset = all.get(i);
            List<Slice.Port> ports = SlicePort.convert(path + ".ports", subset.ports(), fields);
            List<Endpoint> endpoints = new ArrayList<>(
                    endpoints(path + ".addresses", subset.addresses(), Endpoint.Condition.READY, fields));
            endpoints.addAll(endpoints(
                    path + ".notReadyAddresses", subset.notReadyAddresses(), Endpoint.Condition.DEAD, fields));
            for (IpFamily family : IpFamily.values()) {
                List<Endpoint> ofFamily = endpoints.stream()
                        .filter(endpoint -> endpoint.address().family() == family)
                        .toList();
                // No real slice can have a slash in its name.
                ObjectName name =
                        new ObjectName(objectName().namespace(), objectName().name() + "/" + i + "/" + family);
                events.add(new ClusterEvent.SliceSet(
                        new Slice(name, objectName(), family, ports, ofFamily, weight(), null)));
            }
        }
        return events;
    }

    private static List<Endpoint> endpoints(
            String path, @Nullable List<Address> addresses, Endpoint.Condition condition, FieldReader fields) {
        return FieldReader.each(
                path,
                addresses,
                (at, entry) -> fields.address(at + ".ip", entry.ip())
                        .map(address ->
                                new Endpoint(address, condition, or(entry.nodeName(), ""), List.of(), List.of())));
    }
}
