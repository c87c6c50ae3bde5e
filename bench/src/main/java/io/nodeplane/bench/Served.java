package io.nodeplane.bench;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.source.Codecs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The workload as the API server sends it, and as the engine gets it. */
final class Served {
    private static final int PAGE_SIZE = 500;

    /** Enough that changes do not stay in the processor's cache. */
    private static final int MOST_CHANGING = 2000;

    private Served() {}

    static Stream<byte[]> servicePages(int services) {
        return pages(services, "ServiceList", "v1", Workload::servedService);
    }

    static Stream<byte[]> slicePages(int services) {
        return pages(
                services,
                "EndpointSliceList",
                "discovery.k8s.io/v1",
                number -> Workload.servedSlice(number, Workload.firstPods(number)));
    }

    static byte[] watchEvent(int service, List<String> pods) {
        return Protobuf.watchEvent(Workload.servedSlice(service, pods));
    }

    /** Every Service, and then every slice in the same order. */
    static List<ClusterEvent> listed(int services) {
        List<ClusterEvent> events = new ArrayList<>();
        Decoding decoder = new Decoding(events::addAll);
        servicePages(services).forEach(page -> decoder.list(page, Codecs.SERVICE));
        slicePages(services).forEach(page -> decoder.list(page, Codecs.SLICE));
        return events;
    }

    /** Replaces one endpoint in Services all over the cluster, puts them back, and so on for ever. */
    static Iterator<ClusterEvent> changes(int services) {
        List<Integer> all = new ArrayList<>(IntStream.range(0, services).boxed().toList());
        Collections.shuffle(all, new Random(1));
        List<ClusterEvent> events = new ArrayList<>();
        Decoding decoder = new Decoding(events::addAll);
        for (int generation : List.of(1, 0)) {
            for (int service : all.subList(0, Math.min(services, MOST_CHANGING))) {
                List<String> pods = new ArrayList<>(Workload.firstPods(service));
                pods.set(0, new Workload.Pods(service, generation).addresses().getFirst());
                decoder.sliceEvent(watchEvent(service, pods));
            }
        }
        return Stream.iterate(0, i -> (i + 1) % events.size()).map(events::get).iterator();
    }

    private static Stream<byte[]> pages(int services, String kind, String apiVersion, IntFunction<String> item) {
        return IntStream.iterate(0, first -> first < services, first -> first + PAGE_SIZE)
                .mapToObj(first -> Protobuf.page(
                        kind,
                        apiVersion,
                        IntStream.range(first, Math.min(services, first + PAGE_SIZE))
                                .mapToObj(item)));
    }
}
