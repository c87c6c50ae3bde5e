package io.nodeplane.bench;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.source.Codecs;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** From the API server's bytes to the engine's records. Both are protobuf. */
public class DecodeBenchmark extends Timing {
    /** The pages of both lists, 500 objects to a page. */
    @State(Scope.Thread)
    public static class Lists {
        @Param({"100", "5000", "50000"})
        public int services;

        List<byte[]> servicePages = List.of();
        List<byte[]> slicePages = List.of();

        @Setup
        public void write() {
            servicePages = Served.servicePages(services).toList();
            slicePages = Served.slicePages(services).toList();
        }
    }

    /** A decoder that lives on, as an informer's does. */
    @State(Scope.Thread)
    public static class Informer {
        final byte[] event = Served.watchEvent(0, Workload.firstPods(0));
        List<ClusterEvent> latest = List.of();
        final Decoding decoder = new Decoding(events -> latest = events);
    }

    @Benchmark
    public List<ClusterEvent> lists(Lists lists, Informer informer) {
        lists.servicePages.forEach(page -> informer.decoder.list(page, Codecs.SERVICE));
        lists.slicePages.forEach(page -> informer.decoder.list(page, Codecs.SLICE));
        return informer.latest;
    }

    @Benchmark
    public List<ClusterEvent> watchEvent(Informer informer) {
        informer.decoder.sliceEvent(informer.event);
        return informer.latest;
    }
}
