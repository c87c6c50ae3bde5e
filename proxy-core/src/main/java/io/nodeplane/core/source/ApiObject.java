package io.nodeplane.core.source;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Weight;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** What our slim API objects share, in the shape that fabric8's informers need. */
@JsonDeserialize(using = ValueDeserializer.None.class)
public abstract class ApiObject implements HasMetadata {
    @JsonIgnoreProperties({"managedFields", "ownerReferences", "finalizers"})
    private ObjectMeta metadata = new ObjectMeta();

    ApiObject() {}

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

    final ObjectName objectName() {
        return new ObjectName(
                Fields.or(metadata.getNamespace(), "default").intern(), Fields.or(metadata.getName(), ""));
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
