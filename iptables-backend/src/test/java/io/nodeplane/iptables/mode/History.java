package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A random run of events, from few enough names and addresses that they keep colliding. */
public final class History {
    private static final int NAMES = 90;

    private final Random random;
    private final Map<String, ClusterEvent> state = new TreeMap<>();

    public History(long seed) {
        random = new Random(seed);
    }

    public int below(int bound) {
        return random.nextInt(bound);
    }

    public boolean oneIn(int odds) {
        return below(odds) == 0;
    }

    /** What a fresh list would deliver now. */
    public Collection<ClusterEvent> state() {
        return state.values();
    }

    /** The next batch. Some mostly delete, so that what has grown shrinks again. */
    public List<ClusterEvent> next() {
        boolean shrinking = oneIn(5);
        return Stream.generate(() -> event(shrinking ? !oneIn(10) : oneIn(10)))
                .limit(1 + below(oneIn(2) ? 3 : 120))
                .toList();
    }

    private ClusterEvent event(boolean delete) {
        if (oneIn(150)) {
            Node node = new Node(pick("a", "b"), List.of(address("192.168.0.", 2)), List.of(), true);
            return delete ? forget("node", new ClusterEvent.NodeGone()) : keep("node", new ClusterEvent.NodeSet(node));
        }
        ObjectName name = name();
        if (oneIn(2)) {
            return delete
                    ? forget("service " + name, new ClusterEvent.ServiceGone(name))
                    : keep("service " + name, new ClusterEvent.ServiceSet(service(name)));
        }
        return delete
                ? forget("slice " + name, new ClusterEvent.SliceGone(name))
                : keep("slice " + name, new ClusterEvent.SliceSet(slice(name)));
    }

    private Service service(ObjectName name) {
        List<Service.Port> ports = Stream.of("a", "b")
                .limit(1 + below(2))
                .map(port -> new Service.Port(port, protocol(), 80 + below(2), oneIn(3) ? 0 : 30_000 + below(300)))
                .toList();
        return new Service(
                name,
                "",
                Instant.ofEpochSecond(below(5)),
                ports,
                List.of(new IpAddress(IpFamily.IPV4, 0, 0x0a60_0001L + 16L * below(200))),
                some(2, () -> address(pick("198.18.0.", "10.96.0.", "192.168.0."), 20)),
                some(2, () -> address("198.18.0.", 60)),
                oneIn(2)
                        ? SourceRanges.ANYONE
                        : new SourceRanges.Only(some(
                                2, () -> Cidr.parse(pick("192.168.0.0/24", "172.16.0.0/12", "0.0.0.0/0", "fd00::/8")))),
                pick(TrafficPolicy.values()),
                pick(TrafficPolicy.values()),
                oneIn(2) ? 0 : 30_000 + below(300),
                pick(0, 0, 60, 600),
                "");
    }

    private Slice slice(ObjectName name) {
        return new Slice(
                name,
                oneIn(4) ? name() : name,
                IpFamily.IPV4,
                List.of(new Slice.Port("a", protocol(), 8080), new Slice.Port("b", protocol(), 8080 + below(2))),
                some(
                        5,
                        () -> new Endpoint(
                                address("10.244.0.", 12),
                                oneIn(2) ? Endpoint.Condition.READY : pick(Endpoint.Condition.values()),
                                pick("here", "there", "there", ""),
                                oneIn(4) ? List.of() : List.of(pick("a", "b")),
                                some(1, () -> pick("here", "there")))),
                Weight.parse(pick("1", "1", "7", "bad")),
                null);
    }

    private ClusterEvent keep(String key, ClusterEvent event) {
        state.put(key, event);
        return event;
    }

    private ClusterEvent forget(String key, ClusterEvent event) {
        state.remove(key);
        return event;
    }

    private ObjectName name() {
        return new ObjectName("default", "n" + below(NAMES));
    }

    private Protocol protocol() {
        return oneIn(5) ? pick(Protocol.values()) : Protocol.TCP;
    }

    private IpAddress address(String prefix, int choices) {
        return IpAddress.parse(prefix + (1 + below(choices)));
    }

    private <T> List<T> some(int most, Supplier<T> make) {
        return Stream.generate(make).limit(below(most + 1)).toList();
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[below(choices.length)];
    }
}
