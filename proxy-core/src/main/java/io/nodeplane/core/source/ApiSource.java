package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.Codec;
import io.nodeplane.kube.informer.Informer;
import io.nodeplane.kube.informer.ObjectKey;
import io.nodeplane.kube.informer.Resource;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Informers on Services, EndpointSlices, this Node and perhaps ServiceCIDRs. They need only the rights to list and watch. */
public final class ApiSource implements Source {
    private static final Logger log = LoggerFactory.getLogger(ApiSource.class);
    private static final String OURS_TO_PROXY =
            "!" + SliceObject.HEADLESS_LABEL + ",!" + ServiceObject.PROXY_NAME_LABEL;
    private static final String BIND_THE_ROLE = "bind the ClusterRole system:node-proxier to this identity";

    private static final Resource SERVICE_CIDRS = Resource.at("/apis/networking.k8s.io/v1/servicecidrs")
            .withAdviceIfForbidden(
                    "Services work without them, but packets for unused cluster IPs leave the node; " + BIND_THE_ROLE);
    private static final int FAILURE_POLL_MILLIS = 20;

    private final ApiClient client;
    private final String nodeName;
    private final boolean withServiceCidrs;
    private volatile List<Informer<Conversion>> informers = List.of();

    public ApiSource(ApiClient client, String nodeName, boolean withServiceCidrs, PrometheusRegistry registry) {
        this.withServiceCidrs = withServiceCidrs;
        this.client = client;
        this.nodeName = nodeName;
        new Meters(registry)
                .gauge(
                        "nodeplane_api_server_up",
                        "1 while the proxy can list and watch all that it needs",
                        gauge -> gauge.call(isCurrent() ? 1 : 0));
    }

    @Override
    public void run(Consumer<List<ClusterEvent>> sink) throws InterruptedException {
        EngineFeed services = new EngineFeed("Service", ClusterEvent.ServiceGone::new, sink);
        EngineFeed slices = new EngineFeed("EndpointSlice", ClusterEvent.SliceGone::new, sink);
        EngineFeed node = new EngineFeed("Node", _ -> new ClusterEvent.NodeGone(), sink);
        informers = List.of(
                informer(Resource.servicesWithClusterIps().withLabels(OURS_TO_PROXY), Codecs.SERVICE, services),
                informer(
                        Resource.at("/apis/discovery.k8s.io/v1/endpointslices").withLabels(OURS_TO_PROXY),
                        Codecs.SLICE,
                        slices),
                informer(Resource.at("/api/v1/nodes").withField("metadata.name", nodeName), Codecs::node, node));
        EngineFeed ranges = new EngineFeed("ServiceCIDR", ClusterEvent.ServiceCidrGone::new, sink);
        Optional<Informer<Conversion>> optional = withServiceCidrs
                ? Optional.of(new Informer<>(client, SERVICE_CIDRS, Codecs::serviceCidr, ranges))
                : Optional.empty();
        try {
            informers.forEach(Informer::start);
            optional.ifPresent(Informer::start);
            for (EngineFeed handler : List.of(services, slices, node)) {
                handler.listed.await();
            }
            // An old server or role has no ServiceCIDRs to give, and the Services must not wait for them.
            while (optional.isPresent() && !optional.get().hasFailed() && ranges.listed.getCount() > 0) {
                var _ = ranges.listed.await(FAILURE_POLL_MILLIS, TimeUnit.MILLISECONDS);
            }
            sink.accept(List.of(new ClusterEvent.Listed()));
            Thread.currentThread().join();
        } finally {
            informers.forEach(Informer::close);
            optional.ifPresent(Informer::close);
        }
    }

    @Override
    public boolean isCurrent() {
        return !informers.isEmpty() && informers.stream().allMatch(Informer::isWatching);
    }

    @Override
    public Optional<ServiceDetails> describe(ObjectName service) throws InterruptedException {
        try {
            return isCurrent() ? ServiceDetails.fetch(client, service) : Optional.empty();
        } catch (IOException e) {
            log.info("Cannot fetch the selector and the pods of {}: {}", service, e.getMessage());
            return Optional.empty();
        }
    }

    @Override
    public String origin() {
        return client.server().toString().replaceFirst("/?$", "/");
    }

    private Informer<Conversion> informer(Resource resource, Codec<Conversion> codec, EngineFeed handler) {
        return new Informer<>(client, resource.withAdviceIfForbidden(BIND_THE_ROLE), codec, handler);
    }

    /** Passes one kind's objects on to the engine. */
    private static final class EngineFeed implements Informer.Handler<Conversion> {
        private final CountDownLatch listed = new CountDownLatch(1);
        private final BadFieldLog badFields = new BadFieldLog(log::warn, System::nanoTime);
        private final String kind;
        private final Function<ObjectName, ClusterEvent> gone;
        private final Consumer<List<ClusterEvent>> sink;

        EngineFeed(String kind, Function<ObjectName, ClusterEvent> gone, Consumer<List<ClusterEvent>> sink) {
            this.kind = kind;
            this.gone = gone;
            this.sink = sink;
        }

        @Override
        public void updated(ObjectKey key, Conversion object) {
            sink.accept(object.events());
            if (!object.problems().isEmpty()) {
                badFields.report(kind, nameOf(key), object.problems());
            }
        }

        @Override
        public void deleted(ObjectKey key) {
            sink.accept(List.of(gone.apply(nameOf(key))));
        }

        @Override
        public void listed() {
            listed.countDown();
        }

        private static ObjectName nameOf(ObjectKey key) {
            return new ObjectName(or(key.namespace(), "default"), key.name());
        }
    }
}
