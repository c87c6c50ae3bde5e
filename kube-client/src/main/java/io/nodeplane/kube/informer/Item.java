package io.nodeplane.kube.informer;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.Optional;

/**
 * One version of an object, in the shape that fabric8's informer needs.
 *
 * @param value empty if there is nothing to deliver: the object is gone, unchanged or unreadable
 */
record Item<V>(ObjectKey key, String version, Optional<V> value) implements HasMetadata {
    Item<V> withoutValue() {
        return new Item<>(key, version, Optional.empty());
    }

    /** Made at each call, because it is many times larger than the item. */
    @Override
    public ObjectMeta getMetadata() {
        ObjectMeta metadata = new ObjectMeta();
        metadata.setResourceVersion(version);
        return metadata;
    }

    @Override
    public void setMetadata(ObjectMeta metadata) {
        throw new UnsupportedOperationException("an item is immutable");
    }

    @Override
    public void setApiVersion(String apiVersion) {
        throw new UnsupportedOperationException("an item is immutable");
    }

    /** fabric8 asks at each event, for a debug message, and would search the class's annotations. */
    @Override
    public String getKind() {
        return "Item";
    }
}
