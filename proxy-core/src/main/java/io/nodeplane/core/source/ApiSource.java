package io.nodeplane.core.source;

import io.fabric8.kubernetes.api.model.DefaultKubernetesResourceList;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.time.Recent;
import io.nodeplane.informer.Informers;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;
import tools.jackson.databind.util.StdConverter;

/** Informers on Services, EndpointSlices and this Node. They need only the rights to list and watch. */
public final class ApiSource implements Source {
    private static final Logger log = LoggerFactory.getLogger(ApiSource.class);

    private final KubernetesClient client;
    private final String nodeName;
    private final Recent<String> complaints = new Recent<>(Duration.ofMinutes(1), System::nanoTime);

    /** The client must use {@link SlimSerialization}. */
    public ApiSource(KubernetesClient client, String nodeName) {
        this.client = client;
        this.nodeName = nodeName;
    }

    @Override
    public void run(Consumer<List<ClusterEvent>> sink) throws InterruptedException, IOException {
        InformerHandler services = new InformerHandler(sink);
        InformerHandler slices = new InformerHandler(sink);
        InformerHandler node = new InformerHandler(sink);
        try (var serviceInformer = start(
                        client.resources(ServiceObject.class, ServiceList.class)
                                .inAnyNamespace()
                                .withoutLabel(ServiceObject.PROXY_NAME_LABEL),
                        ServiceObject::new,
                        services);
                var sliceInformer = start(
                        client.resources(SliceObject.class, SliceList.class)
                                .inAnyNamespace()
                                .withoutLabel(SliceObject.HEADLESS_LABEL),
                        SliceObject::new,
                        slices);
                var nodeInformer = start(
                        client.resources(NodeObject.class, NodeList.class).withField("metadata.name", nodeName),
                        NodeObject::new,
                        node)) {
            CompletableFuture.allOf(services.listed(), slices.listed(), node.listed())
                    .get();
            sink.accept(List.of(new ClusterEvent.Listed()));
            CompletableFuture.anyOf(
                            serviceInformer.stopped().toCompletableFuture(),
                            sliceInformer.stopped().toCompletableFuture(),
                            nodeInformer.stopped().toCompletableFuture())
                    .get();
            throw new IOException("an informer has stopped, so the rules would go stale");
        } catch (ExecutionException e) {
            throw new IOException("an informer has stopped, so the rules would go stale: " + e.getCause(), e);
        }
    }

    private <T extends ApiObject> SharedIndexInformer<T> start(
            Informable<T> resources, Supplier<T> blank, InformerHandler handler) {
        String kind = blank.get().getKind();
        SharedIndexInformer<T> informer = Informers.of(resources, blank, failure -> complain(kind, failure));
        informer.addEventHandler(handler);
        informer.start();
        return informer;
    }

    /** What a status of the API server means for the proxy, and what to do about it. */
    public static String explain(int status, String message) {
        return "HTTP " + status + ": "
                + switch (status) {
                    case 401 -> "the API server does not accept our credentials; check the kubeconfig or the token";
                    case 403 -> message + "; bind the ClusterRole system:node-proxier to this identity";
                    case 429 -> "the API server is throttling us";
                    default -> message;
                };
    }

    private void complain(String kind, Throwable failure) {
        Cause cause = causeOf(failure);
        if (complaints.add(kind + " " + cause.status())) {
            log.warn("Cannot list or watch {}s, so the rules stay as they are while we retry: {}", kind, cause.text());
        }
    }

    private static Cause causeOf(Throwable failure) {
        Throwable root = failure;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof KubernetesClientException refusal && refusal.getCode() > 0) {
                String message =
                        refusal.getStatus() != null ? refusal.getStatus().getMessage() : refusal.getMessage();
                return new Cause(refusal.getCode(), explain(refusal.getCode(), String.valueOf(message)));
            }
            if (cause instanceof ConnectException) {
                return new Cause(0, "the API server cannot be reached");
            }
            root = cause;
        }
        return new Cause(0, root.toString());
    }

    /** The status is 0 if there was no answer. */
    private record Cause(int status, String text) {}

    @JsonDeserialize(using = ValueDeserializer.None.class)
    static final class ServiceList extends DefaultKubernetesResourceList<ServiceObject> {
        @Override
        @JsonDeserialize(contentConverter = CompactService.class)
        public void setItems(List<ServiceObject> items) {
            super.setItems(items);
        }
    }

    static final class CompactService extends StdConverter<ServiceObject, ServiceObject> {
        @Override
        public ServiceObject convert(ServiceObject full) {
            return ApiObject.compact(full, new ServiceObject());
        }
    }

    @JsonDeserialize(using = ValueDeserializer.None.class)
    static final class SliceList extends DefaultKubernetesResourceList<SliceObject> {
        @Override
        @JsonDeserialize(contentConverter = CompactSlice.class)
        public void setItems(List<SliceObject> items) {
            super.setItems(items);
        }
    }

    static final class CompactSlice extends StdConverter<SliceObject, SliceObject> {
        @Override
        public SliceObject convert(SliceObject full) {
            return ApiObject.compact(full, new SliceObject());
        }
    }

    @JsonDeserialize(using = ValueDeserializer.None.class)
    static final class NodeList extends DefaultKubernetesResourceList<NodeObject> {}
}
