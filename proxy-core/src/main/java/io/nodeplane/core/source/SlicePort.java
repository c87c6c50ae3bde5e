package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.core.cluster.Slice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A port as EndpointSlices and Endpoints both write it. */
record SlicePort(
        @Nullable String name,
        @Nullable String protocol,
        @Nullable Integer port) {
    /** A port without a number stands for "all ports" to other consumers, and means nothing to a proxy. */
    static List<Slice.Port> convert(String path, @Nullable List<SlicePort> ports, FieldReader fields) {
        return FieldReader.each(path, ports, (at, port) -> {
            int number = fields.optionalPort(at + ".port", port.port());
            return fields.protocol(at + ".protocol", port.protocol())
                    .filter(_ -> number != 0)
                    .map(protocol -> new Slice.Port(or(port.name(), "").intern(), protocol, number));
        });
    }
}
