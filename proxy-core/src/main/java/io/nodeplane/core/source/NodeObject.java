package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A Node as the API writes it. */
final class NodeObject extends ApiObject {
    private record Spec(
            @Nullable String podCIDR,
            @Nullable List<String> podCIDRs,
            @Nullable List<Taint> taints) {}

    private record Taint(@Nullable String key) {}

    private record Status(@Nullable List<Address> addresses) {}

    private record Address(@Nullable String type, @Nullable String address) {}

    @JsonProperty
    private Spec spec = new Spec(null, null, null);

    @JsonProperty
    private Status status = new Status(null);

    @Override
    List<ClusterEvent> toEvents(FieldReader fields) {
        boolean leaving = isBeingDeleted()
                || FieldReader.list(spec.taints()).stream()
                        .anyMatch(taint -> "ToBeDeletedByClusterAutoscaler".equals(taint.key()));
        return List.of(new ClusterEvent.NodeSet(new Node(
                label("topology.kubernetes.io/zone").orElse(""), addresses(fields), podCidrs(fields), !leaving)));
    }

    private List<IpAddress> addresses(FieldReader fields) {
        Map<IpFamily, IpAddress> firstOfFamily = new LinkedHashMap<>();
        for (String type : List.of("InternalIP", "ExternalIP")) {
            FieldReader.each(
                            "status.addresses",
                            status.addresses(),
                            (path, entry) -> type.equals(entry.type())
                                    ? fields.address(path + ".address", entry.address())
                                    : Optional.<IpAddress>empty())
                    .forEach(address -> firstOfFamily.putIfAbsent(address.family(), address));
        }
        return List.copyOf(firstOfFamily.values());
    }

    private List<Cidr> podCidrs(FieldReader fields) {
        String single = or(spec.podCIDR(), "");
        return FieldReader.list(spec.podCIDRs()).isEmpty() && !single.isEmpty()
                ? fields.range("spec.podCIDR", single).stream().toList()
                : FieldReader.each("spec.podCIDRs", spec.podCIDRs(), fields::range);
    }
}
