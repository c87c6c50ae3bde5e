package io.nodeplane.core.source;

import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.nodeplane.core.cluster.ClusterEvent;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Converts each object that an informer delivers, and drops it. */
public final class InformerHandler implements ResourceEventHandler<ApiObject> {
    private static final Logger log = LoggerFactory.getLogger(InformerHandler.class);

    private final Consumer<List<ClusterEvent>> sink;
    private final CompletableFuture<Void> listed = new CompletableFuture<>();
    private final BadFields badFields = new BadFields(log::warn, System::nanoTime);

    public InformerHandler(Consumer<List<ClusterEvent>> sink) {
        this.sink = sink;
    }

    @Override
    public void onAdd(ApiObject object) {
        Conversion conversion = object.conversion();
        sink.accept(conversion.events());
        if (!conversion.problems().isEmpty()) {
            badFields.report(object.getKind(), object.objectName(), conversion.problems());
        }
    }

    @Override
    public void onUpdate(ApiObject before, ApiObject after) {
        onAdd(after);
    }

    /** Uses only the name, because a delete that a relist finds carries nothing else. */
    @Override
    public void onDelete(ApiObject object, boolean finalStateUnknown) {
        sink.accept(List.of(
                switch (object) {
                    case ServiceObject service -> service.gone();
                    case SliceObject slice -> slice.gone();
                    default -> new ClusterEvent.NodeGone();
                }));
    }

    /** This runs after the handler has seen every listed object. The informer's own start future does not wait for that. */
    @Override
    public void onList(String resourceVersion, boolean remainedEmpty) {
        listed.complete(null);
    }

    CompletableFuture<Void> listed() {
        return listed;
    }
}
