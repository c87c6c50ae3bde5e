package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Weight;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** What our slim API objects share, in the shape that fabric8's informers need. */
@JsonDeserialize(using = ValueDeserializer.None.class)
public abstract class ApiObject implements HasMetadata {
    @JsonIgnoreProperties({"managedFields", "ownerReferences", "finalizers"})
    private ObjectMeta metadata = new ObjectMeta();

    /** Set only from protobuf, where a time is a number and need not pass through text. */
    private @Nullable Instant created;

    /** Set only by {@link #compact}. */
    private @Nullable Conversion converted;

    ApiObject() {}

    /**
     * Fills a blank object with the conversion of a full one, and with what an informer needs to track it. The items of
     * a page are held together, and a compact one is many times smaller.
     */
    static <T extends ApiObject> T compact(T full, T blank) {
        ApiObject compact = blank;
        compact.metadata.setNamespace(full.getMetadata().getNamespace());
        compact.metadata.setName(full.getMetadata().getName());
        compact.metadata.setResourceVersion(full.getMetadata().getResourceVersion());
        compact.converted = full.conversion();
        return blank;
    }

    @Override
    public ObjectMeta getMetadata() {
        return metadata;
    }

    @Override
    public void setMetadata(ObjectMeta metadata) {
        this.metadata = metadata;
    }

    /** The class's annotations fix the version. */
    @Override
    public void setApiVersion(String version) {}

    /** The events that bring the engine up to date with this version of the object. */
    abstract List<ClusterEvent> toEvents(Fields fields);

    final Conversion conversion() {
        if (converted != null) {
            return converted;
        }
        List<String> problems = new ArrayList<>();
        List<ClusterEvent> events = toEvents(new Fields((path, problem) -> problems.add(path + ": " + problem)));
        return new Conversion(events, problems);
    }

    final void readMetadata(Message in) {
        metadata.setName(in.text(1));
        metadata.setNamespace(in.text(3));
        metadata.setUid(in.text(5));
        metadata.setResourceVersion(in.text(6));
        created = Instant.ofEpochSecond(
                Math.clamp(requireNonNullElse(in.message(8).number(1), 0L), 0, Instant.MAX.getEpochSecond()));
        metadata.setLabels(in.textMap(11));
        metadata.setAnnotations(in.textMap(12));
    }

    final Instant creationTime() {
        return created != null
                ? created
                : Fields.time(metadata.getCreationTimestamp()).orElse(Instant.EPOCH);
    }

    final ObjectName objectName() {
        return new ObjectName(or(metadata.getNamespace(), "default").intern(), or(metadata.getName(), ""));
    }

    final Weight weight() {
        return annotation(Weight.ANNOTATION).map(Weight::parse).orElse(Weight.DEFAULT);
    }

    final Optional<String> label(String key) {
        return Optional.ofNullable(metadata.getLabels()).map(labels -> labels.get(key));
    }

    final Optional<String> annotation(String key) {
        return Optional.ofNullable(metadata.getAnnotations()).map(annotations -> annotations.get(key));
    }
}
