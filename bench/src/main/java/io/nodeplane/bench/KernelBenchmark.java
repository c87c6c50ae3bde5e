package io.nodeplane.bench;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.lab.Shell;
import java.io.IOException;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.BenchmarkParams;

/** From the engine's records until a real kernel has taken the write. It runs only inside {@code scripts/lib/seal}. */
@State(Scope.Thread)
public abstract class KernelBenchmark extends Timing {
    private static final String EMPTY_TABLES = "*nat\nCOMMIT\n*filter\nCOMMIT\n*mangle\nCOMMIT\n";

    private List<ClusterEvent> listed = List.of();
    private Iterator<ClusterEvent> changes = Collections.emptyIterator();
    private @Nullable Supplier<Dataplane> mode;

    private @Nullable Pipeline running;

    abstract int services();

    /** Called outside the timing. What it returns makes the mode's part of a new proxy. */
    abstract Supplier<Dataplane> mode() throws IOException;

    abstract void emptyKernel() throws IOException;

    @Setup
    public void createCluster(BenchmarkParams benchmark) throws IOException {
        // Outside the seal, these would be the machine's own tables.
        Shell.variable("NODEPLANE_SEALED");
        mode = mode();
        listed = Served.listed(services());
        if (benchmark.getBenchmark().endsWith(".oneEndpoint")) {
            changes = Served.changes(services());
            running = start();
        }
    }

    /** A full sync must find the kernel empty each time. */
    @TearDown(Level.Invocation)
    public void undoFullSync() throws IOException {
        if (running == null) {
            emptyKernel();
        }
    }

    @TearDown
    public void undoChanges() throws IOException {
        if (running != null) {
            emptyKernel();
        }
    }

    @Benchmark
    public Object fullSync() {
        return start();
    }

    @Benchmark
    public void oneEndpoint() {
        requireNonNull(running).change(changes, 1);
    }

    private Pipeline start() {
        Pipeline pipeline = new Pipeline(requireNonNull(mode).get());
        pipeline.start(listed);
        return pipeline;
    }

    static void emptyIptables(Flavor flavor) {
        Shell.attempt(List.of("xtables-" + flavor + "-multi", "iptables-restore"), EMPTY_TABLES)
                .orThrow();
    }
}
