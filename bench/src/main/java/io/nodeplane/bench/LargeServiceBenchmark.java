package io.nodeplane.bench;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** One endpoint of a large Service comes or goes: from the engine's records to the bytes that the kernel would get. */
@State(Scope.Thread)
public class LargeServiceBenchmark extends Timing {
    private static final int SLICE_SIZE = 100;

    @Param({"1000", "20000"})
    public int endpoints;

    @Param({"iptables", "ipvs", "nftables"})
    public String mode = "";

    private Iterator<ClusterEvent> changes = Collections.emptyIterator();
    private @Nullable Pipeline pipeline;

    @Setup
    public void start() {
        List<ClusterEvent> listed = new ArrayList<>(Served.listed(1));
        Slice model = ((ClusterEvent.SliceSet) listed.removeLast()).slice();
        for (int first = 0; first < endpoints; first += SLICE_SIZE) {
            listed.add(slice(model, first, SLICE_SIZE));
        }
        List<ClusterEvent> goingAndComing = List.of(slice(model, 0, SLICE_SIZE - 1), slice(model, 0, SLICE_SIZE));
        changes = Stream.iterate(0, i -> 1 - i).map(goingAndComing::get).iterator();
        pipeline = Pipeline.dryRun(mode);
        pipeline.start(listed);
    }

    @Benchmark
    public void oneEndpoint() {
        requireNonNull(pipeline).change(changes, 1);
    }

    private static ClusterEvent slice(Slice model, int first, int size) {
        long base = IpAddress.parse("10.128.0.1").low();
        List<Endpoint> members = IntStream.range(first, first + size)
                .mapToObj(i -> new Endpoint(
                        new IpAddress(IpFamily.IPV4, 0, base + i),
                        Endpoint.Condition.READY,
                        "other",
                        List.of(),
                        List.of()))
                .toList();
        return new ClusterEvent.SliceSet(new Slice(
                new ObjectName(model.service().namespace(), "slice-" + first),
                model.service(),
                model.family(),
                model.ports(),
                members,
                model.weight(),
                null));
    }
}
