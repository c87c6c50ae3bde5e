package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Endpoint;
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
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A random run of one family's events, from few enough names and addresses that they keep colliding. */
final class History {
    private static final int NAMES = 12;

    private final Random random;
    private final IpFamily family;
    private final Map<String, ClusterEvent> state = new TreeMap<>();

    History(long seed, IpFamily family) {
        this.random = new Random(seed);
        this.family = family;
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    boolean oneIn(int odds) {
        return below(odds) == 0;
    }

    /** What a fresh list would deliver now. */
    List<ClusterEvent> state() {
        return List.copyOf(state.values());
    }

    /** The next batch. Some mostly delete, so that what has grown shrinks again. */
    List<ClusterEvent> next() {
        boolean shrinking = oneIn(5);
        return Stream.generate(() -> event(shrinking ? !oneIn(10) : oneIn(10)))
                .limit(1 + below(oneIn(2) ? 3 : 20))
                .toList();
    }

    private ClusterEvent event(boolean delete) {
        ObjectName name = new ObjectName("default", "n" + below(NAMES));
        boolean isService = oneIn(2);
        String key = (isService ? "service " : "slice ") + name;
        if (delete) {
            state.remove(key);
            return isService ? new ClusterEvent.ServiceGone(name) : new ClusterEvent.SliceGone(name);
        }
        state.put(key, isService ? new ClusterEvent.ServiceSet(service(name)) : new ClusterEvent.SliceSet(slice(name)));
        return state.get(key);
    }

    private Service service(ObjectName name) {
        List<Service.Port> ports = Stream.of("a", "b")
                .limit(1 + below(2))
                .map(port -> new Service.Port(port, protocol(), 80 + below(2), oneIn(3) ? 0 : 30_000 + below(30)))
                .toList();
        return new Service(
                name,
                "",
                Instant.ofEpochSecond(below(5)),
                ports,
                List.of(address("10.96.0.", "fd00:96::", 30)),
                some(2, this::externalAddress),
                some(1, this::externalAddress),
                oneIn(2)
                        ? SourceRanges.ANYONE
                        : new SourceRanges.Only(some(
                                2,
                                () -> Cidr.parse(
                                        pick("192.168.0.0/24", "172.16.0.0/12", "0.0.0.0/0", "fd00::/8", "::/0")))),
                pick(TrafficPolicy.values()),
                pick(TrafficPolicy.values()),
                oneIn(2) ? 0 : 30_000 + below(30),
                pick(0, 0, 60, 600),
                pick("", "", "", "wrr", "mh", "absent"));
    }

    /** Among them are the node's own, cluster IPs, and pairs whose usual aliases are the same. */
    private IpAddress externalAddress() {
        return switch (below(8)) {
            case 0 -> address("192.168.0.", "fd00:192::", 2);
            case 1 -> address("10.96.0.", "fd00:96::", 30);
            case 2 -> address("214.18.0.", "3001:db8::", 8);
            default -> address("198.18.0.", "2001:db8::", 8);
        };
    }

    private Slice slice(ObjectName name) {
        return new Slice(
                name,
                name,
                family,
                List.of(new Slice.Port("a", protocol(), 8080), new Slice.Port("b", protocol(), 8080 + below(2))),
                some(
                        5,
                        () -> new Endpoint(
                                address("10.244.0.", "fd00:244::", 8),
                                oneIn(2) ? Endpoint.Condition.READY : pick(Endpoint.Condition.values()),
                                pick("here", "there", "there", ""),
                                List.of(),
                                List.of())),
                Weight.parse(pick("1", "1", "7")),
                null);
    }

    private Protocol protocol() {
        return oneIn(3) ? pick(Protocol.values()) : Protocol.TCP;
    }

    private IpAddress address(String v4Prefix, String v6Prefix, int choices) {
        return IpAddress.parse((family == IpFamily.IPV4 ? v4Prefix : v6Prefix) + (1 + below(choices)));
    }

    private <T> List<T> some(int most, Supplier<T> make) {
        return Stream.generate(make).limit(below(most + 1)).toList();
    }

    @SafeVarargs
    final <T> T pick(T... choices) {
        return choices[below(choices.length)];
    }
}
