package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.proto.Wire;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An EndpointSlice as the API writes it. */
final class SliceObject extends ApiObject {
    static final String HEADLESS_LABEL = "service.kubernetes.io/headless";
    static final String SERVICE_NAME_LABEL = "kubernetes.io/service-name";

    private static final String TRIGGER_TIME = "endpoints.kubernetes.io/last-change-trigger-time";

    private record Entry(
            @Nullable List<String> addresses,
            @Nullable Conditions conditions,
            @Nullable String nodeName,
            @Nullable Hints hints) {}

    private record Conditions(
            @Nullable Boolean ready,
            @Nullable Boolean serving,
            @Nullable Boolean terminating) {}

    private record Hints(
            @Nullable List<Named> forZones, @Nullable List<Named> forNodes) {}

    private record Named(@Nullable String name) {}

    @JsonProperty
    private @Nullable String addressType;

    @JsonProperty
    private @Nullable List<SlicePort> ports;

    @JsonProperty
    private @Nullable List<Entry> endpoints;

    static SliceObject of(Wire.EndpointSlice in) {
        SliceObject slice = new SliceObject();
        slice.readMetadata(in.getMetadata());
        slice.endpoints = FieldReader.map(in.getEndpointsList(), SliceObject::entryOf);
        slice.ports = FieldReader.map(
                in.getPortsList(), port -> new SlicePort(port.getName(), port.getProtocol(), port.getPort()));
        slice.addressType = in.getAddressType();
        return slice;
    }

    @Override
    List<ClusterEvent> toEvents(FieldReader fields) {
        Optional<String> service = label(SERVICE_NAME_LABEL)
                .filter(name -> !name.isEmpty() && label(HEADLESS_LABEL).isEmpty());
        Optional<IpFamily> family = family(fields);
        if (service.isEmpty() || family.isEmpty()) {
            return List.of(new ClusterEvent.SliceGone(objectName()));
        }
        ObjectName name = objectName();
        return List.of(new ClusterEvent.SliceSet(new Slice(
                name,
                new ObjectName(name.namespace(), service.get()),
                family.get(),
                SlicePort.convert("ports", ports, fields),
                FieldReader.each("endpoints", endpoints, (path, entry) -> endpoint(path, entry, family.get(), fields)),
                weight(),
                annotation(TRIGGER_TIME).flatMap(FieldReader::time).orElse(null))));
    }

    private static Entry entryOf(Wire.EndpointSlice.Endpoint in) {
        Wire.EndpointSlice.Conditions conditions = in.getConditions();
        return new Entry(
                in.getAddressesList(),
                new Conditions(conditions.getReady(), conditions.getServing(), conditions.getTerminating()),
                in.getNodeName(),
                in.hasHints()
                        ? new Hints(
                                FieldReader.map(in.getHints().getForZonesList(), zone -> new Named(zone.getName())),
                                FieldReader.map(in.getHints().getForNodesList(), node -> new Named(node.getName())))
                        : null);
    }

    private Optional<IpFamily> family(FieldReader fields) {
        return switch (or(addressType, "")) {
            case "IPv4" -> Optional.of(IpFamily.IPV4);
            case "IPv6" -> Optional.of(IpFamily.IPV6);
            case "FQDN" -> Optional.empty();
            default -> fields.problem("addressType", "expected IPv4, IPv6 or FQDN");
        };
    }

    private static Optional<Endpoint> endpoint(String path, Entry entry, IpFamily family, FieldReader fields) {
        Conditions conditions = requireNonNullElse(entry.conditions(), new Conditions(null, null, null));
        Hints hints = requireNonNullElse(entry.hints(), new Hints(null, null));
        List<String> addresses = FieldReader.list(entry.addresses());
        String addressPath = path + ".addresses.0";
        // The API gives no meaning to any address but the first.
        return fields.address(addressPath, addresses.isEmpty() ? null : addresses.getFirst())
                .flatMap(address -> address.family() == family
                        ? Optional.of(address)
                        : fields.problem(addressPath, address + " is not an " + family + " address"))
                .map(address -> new Endpoint(
                        address,
                        Endpoint.Condition.of(
                                requireNonNullElse(conditions.ready(), true),
                                requireNonNullElse(conditions.serving(), true),
                                requireNonNullElse(conditions.terminating(), false)),
                        or(entry.nodeName(), ""),
                        names(hints.forZones()),
                        names(hints.forNodes())));
    }

    private static List<String> names(@Nullable List<Named> hints) {
        return hints == null || hints.isEmpty()
                ? List.of()
                : hints.stream().map(hint -> or(hint.name(), "").intern()).toList();
    }
}
