package io.nodeplane.bench;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ClusterEvent;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** From the engine's records to the bytes that the kernel would get. */
public class SyncBenchmark extends Timing {
    private static final int BURST = 100;

    /** The listed objects, and a kernel that takes everything. */
    @State(Scope.Thread)
    public static class Listed {
        @Param({"100", "5000", "50000"})
        public int services;

        @Param({"iptables", "ipvs", "nftables"})
        public String mode = "";

        private List<ClusterEvent> events = List.of();

        @Setup
        public void list() {
            events = Served.listed(services);
        }

        Pipeline start() {
            Pipeline pipeline = Pipeline.dryRun(mode);
            pipeline.start(events);
            return pipeline;
        }
    }

    /** A proxy that has done its first sync. */
    @State(Scope.Thread)
    public static class Running {
        private Iterator<ClusterEvent> changes = Collections.emptyIterator();
        private @Nullable Pipeline pipeline;

        @Setup
        public void start(Listed listed) {
            changes = Served.changes(listed.services);
            pipeline = listed.start();
        }
    }

    @Benchmark
    public Object fullSync(Listed listed) {
        return listed.start();
    }

    @Benchmark
    public void oneEndpoint(Running running) {
        requireNonNull(running.pipeline).change(running.changes, 1);
    }

    /** One endpoint in each of 100 Services, in one sync. */
    @Benchmark
    public void burst(Running running) {
        requireNonNull(running.pipeline).change(running.changes, BURST);
    }
}
