package io.nodeplane.core.source;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.nodeplane.core.cluster.ClusterEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A ServiceCIDR as the API writes it. */
final class ServiceCidrObject extends ApiObject {
    private record Spec(@Nullable List<String> cidrs) {}

    @JsonProperty
    @JsonSetter(nulls = Nulls.SKIP)
    private Spec spec = new Spec(null);

    @Override
    List<ClusterEvent> toEvents(FieldReader fields) {
        return List.of(new ClusterEvent.ServiceCidrSet(
                objectName(), FieldReader.each("spec.cidrs", spec.cidrs(), fields::range)));
    }
}
