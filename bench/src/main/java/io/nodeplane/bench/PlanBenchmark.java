package io.nodeplane.bench;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.Planner;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/** From records to plans, which is the same for both modes. */
@State(Scope.Thread)
public class PlanBenchmark extends Timing {
    private record Input(Service service, List<Slice> slices) {}

    @Param({"100", "5000", "50000"})
    public int services;

    private final NodeTopology topology = Pipeline.SETTINGS.topology(IpFamily.IPV4, Optional.of(Pipeline.NODE));
    private List<Input> inputs = List.of();

    @Setup
    public void createCluster() {
        List<ClusterEvent> listed = Served.listed(services);
        inputs = IntStream.range(0, services)
                .mapToObj(i -> new Input(
                        ((ClusterEvent.ServiceSet) listed.get(i)).service(),
                        List.of(((ClusterEvent.SliceSet) listed.get(services + i)).slice())))
                .toList();
    }

    @Benchmark
    public void everyService(Blackhole plans) {
        for (Input input : inputs) {
            plans.consume(Planner.plan(input.service(), input.slices(), topology, Set.of()));
        }
    }
}
