package io.nodeplane.bench;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.event.EventRecorder;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.source.ApiObject;
import io.nodeplane.core.source.ServiceObject;
import io.nodeplane.core.source.SliceObject;
import io.nodeplane.core.source.SlimSerialization;
import io.nodeplane.iptables.mode.DryRunKernel;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.mode.IpvsBackend;
import io.nodeplane.ipvs.mode.IpvsSettings;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** From the informer's event to the bytes that the kernel would get. The JVM has the launcher's collector and compiler. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(
        value = 1,
        jvmArgsAppend = {"-XX:+UseSerialGC", "-Xmn16m", "-XX:+UseCompactObjectHeaders", "-XX:TieredStopAtLevel=1"})
public class SyncBenchmark {
    @Param({"100", "1000", "10000"})
    public int services;

    @Param({"iptables", "ipvs"})
    public String mode = "";

    private final CountingStream written = new CountingStream();
    private final List<ApiObject> listed = new ArrayList<>();

    /** Every slice with one endpoint replaced, then every slice as it was, so that changes roam over the whole state. */
    private final List<ApiObject> changes = new ArrayList<>();

    private @Nullable Pipeline running;
    private int next;

    @Setup
    public void createCluster() {
        SlimSerialization json = new SlimSerialization();
        List<ApiObject> originals = new ArrayList<>();
        for (int i = 0; i < services; i++) {
            List<String> pods = new ArrayList<>(Workload.usualPods(i));
            listed.add(json.unmarshal(Workload.service(i), ServiceObject.class));
            originals.add(json.unmarshal(Workload.slice(i, pods), SliceObject.class));
            pods.set(0, Workload.podIp(i, Workload.ENDPOINTS));
            changes.add(json.unmarshal(Workload.slice(i, pods), SliceObject.class));
        }
        Collections.shuffle(changes, new Random(1));
        Collections.shuffle(originals, new Random(1));
        listed.addAll(originals);
        changes.addAll(originals);
        running = coldStart();
    }

    @Benchmark
    public long fullSync() {
        coldStart();
        return written.bytes;
    }

    @Benchmark
    public long oneEndpoint() {
        requireNonNull(running).change(changes.get(next));
        next = (next + 1) % changes.size();
        return written.bytes;
    }

    private Pipeline coldStart() {
        Events events = new EventRecorder("", _ -> {});
        Pipeline pipeline = new Pipeline(
                driver -> mode.equals("ipvs")
                        ? new IpvsBackend(IpvsKernel.dryRun(written), driver, IpvsSettings.DEFAULTS, Set::of, events)
                        : new IptablesBackend(driver, new DryRunKernel()),
                written);
        pipeline.start(listed);
        return pipeline;
    }

    private static final class CountingStream extends OutputStream {
        long bytes;

        @Override
        public void write(int value) {
            bytes++;
        }

        @Override
        public void write(byte[] data, int offset, int length) {
            bytes += length;
        }
    }
}
