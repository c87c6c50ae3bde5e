package io.nodeplane.bench;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Route;
import io.nodeplane.netlink.Request;
import io.nodeplane.netlink.WordAttributes;
import java.util.List;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/** The packed forms alone: a slice's endpoints, a route's destinations, and netlink's words. */
@State(Scope.Thread)
public class PackingBenchmark extends Timing {
    private static final int ROWS = 1000;
    private static final ObjectName NAME = new ObjectName("default", "web");

    private final List<Endpoint> endpoints = IntStream.range(0, ROWS)
            .mapToObj(i -> new Endpoint(
                    new IpAddress(IpFamily.IPV4, 0, 1 + i),
                    Endpoint.Condition.READY,
                    "node-" + i % 100,
                    List.of(),
                    List.of()))
            .toList();
    private final List<Destination> destinations = endpoints.stream()
            .map(endpoint -> new Destination(new IpPort(endpoint.address(), 80), Destination.Hairpin.NEVER, 1))
            .toList();
    private final Slice slice = sliceOf(endpoints);
    private final Route.Balance route = new Route.Balance(destinations);

    @Benchmark
    public Slice packEndpoints() {
        return sliceOf(endpoints);
    }

    @Benchmark
    public void readEndpoints(Blackhole sink) {
        slice.endpoints().forEach(sink::consume);
    }

    @Benchmark
    public Route.Balance packDestinations() {
        return new Route.Balance(destinations);
    }

    @Benchmark
    public void readDestinations(Blackhole sink) {
        route.destinations().forEach(sink::consume);
    }

    @Benchmark
    public Request writeAsWords() {
        WordAttributes words = new WordAttributes(3 * ROWS);
        for (int row = 0; row < ROWS; row++) {
            int item = words.startNested(1);
            int value = words.start(1);
            words.be32(row);
            words.end(value);
            words.end(item);
        }
        return new Request("", 0, 0).nested(1, words);
    }

    /** What {@link #writeAsWords} replaces. */
    @Benchmark
    public Request writeAsAttributes() {
        return new Request("", 0, 0)
                .nested(1, list -> IntStream.range(0, ROWS).forEach(row -> list.nested(1, item -> item.be32(1, row))));
    }

    private static Slice sliceOf(List<Endpoint> endpoints) {
        return new Slice(NAME, NAME, IpFamily.IPV4, List.of(), endpoints, Weight.DEFAULT, null);
    }
}
