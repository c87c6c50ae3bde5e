package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.proto.Wire;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An object as the API writes it, with only the fields that a proxy reads. It lives until it has been converted. */
abstract class ApiObject {
    private record Metadata(
            @Nullable String name,
            @Nullable String namespace,
            @Nullable String uid,
            @Nullable String creationTimestamp,
            @Nullable String deletionTimestamp,
            @Nullable Map<String, String> labels,
            @Nullable Map<String, String> annotations) {}

    @JsonProperty
    @JsonSetter(nulls = Nulls.SKIP)
    private Metadata metadata = new Metadata(null, null, null, null, null, null, null);

    /** Set only from protobuf, where a time is a number and need not pass through text. */
    private @Nullable Instant created;

    /** The events that bring the engine up to date with this version of the object. */
    abstract List<ClusterEvent> toEvents(FieldReader fields);

    final Conversion convert() {
        List<String> problems = new ArrayList<>();
        List<ClusterEvent> events = toEvents(new FieldReader((path, problem) -> problems.add(path + ": " + problem)));
        return new Conversion(events, List.copyOf(problems));
    }

    final void readMetadata(Wire.ObjectMeta in) {
        metadata = new Metadata(
                in.getName(),
                in.getNamespace(),
                in.getUid(),
                null,
                null,
                mapOf(in.getLabelsList()),
                mapOf(in.getAnnotationsList()));
        created = Instant.ofEpochSecond(
                Math.clamp(in.getCreationTimestamp().getSeconds(), 0, Instant.MAX.getEpochSecond()));
    }

    final Instant creationTime() {
        return created != null
                ? created
                : FieldReader.time(metadata.creationTimestamp()).orElse(Instant.EPOCH);
    }

    final boolean isBeingDeleted() {
        return metadata.deletionTimestamp() != null;
    }

    final ObjectName objectName() {
        return new ObjectName(or(metadata.namespace(), "default").intern(), or(metadata.name(), ""));
    }

    final String uid() {
        return or(metadata.uid(), "");
    }

    final Weight weight() {
        return annotation(Weight.ANNOTATION).map(Weight::parse).orElse(Weight.DEFAULT);
    }

    final Optional<String> label(String key) {
        return Optional.ofNullable(metadata.labels()).map(labels -> labels.get(key));
    }

    final Optional<String> annotation(String key) {
        return Optional.ofNullable(metadata.annotations()).map(annotations -> annotations.get(key));
    }

    private static Map<String, String> mapOf(List<Wire.ObjectMeta.Entry> entries) {
        Map<String, String> map = new HashMap<>();
        entries.forEach(entry -> map.put(entry.getKey(), entry.getValue()));
        return map;
    }
}
