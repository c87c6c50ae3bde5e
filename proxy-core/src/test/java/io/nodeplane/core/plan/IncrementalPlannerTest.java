package io.nodeplane.core.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.Endpoint.Condition;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SliceChange;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IncrementalPlannerTest {
    private static final ObjectName WEB = new ObjectName("default", "web");
    private static final List<Service.Port> PORTS =
            List.of(new Service.Port("dns", Protocol.UDP, 53, 0), new Service.Port("http", Protocol.TCP, 80, 0));

    private final IncrementalPlanner planner = new IncrementalPlanner();

    /** The slices draw on few addresses, so copies are common, and the rule for choosing changes now and then. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void anyHistoryGivesThePlanOfAFreshStart(int seed) {
        Random random = new Random(seed);
        SortedMap<Integer, Slice> slices = new TreeMap<>();
        Service service = service(TrafficPolicy.LOCAL);
        String zone = "zone-a";
        for (int step = 0; step < 3000; step++) {
            // Each period has its own mix, such as all hinted or none ready.
            Random mix = new Random(seed * 1000L + step / 100);
            int readyPercent = pick(mix, List.of(0, 5, 70, 100));
            int hintedPercent = pick(mix, List.of(0, 97, 100, 100));
            for (int changes = 1 + random.nextInt(2); changes > 0; changes--) {
                int number = random.nextInt(2 * IncrementalPlanner.FEWEST_SLICES);
                if (random.nextInt(4) == 0) {
                    slices.remove(number);
                } else {
                    slices.put(number, randomSlice(number, random, readyPercent, hintedPercent));
                }
            }
            if (random.nextInt(50) == 0) {
                service = service(pick(random, List.of(TrafficPolicy.values())));
                zone = pick(random, List.of("zone-a", "zone-b"));
            }
            List<Slice> now = List.copyOf(slices.values());
            for (IpFamily family : IpFamily.values()) {
                NodeTopology topology = topology(family, zone);
                assertThat(planner.plan(service, now, topology, Set.of()))
                        .as("step %d", step)
                        .isEqualTo(Planner.plan(service, now, topology, Set.of()));
            }
        }
    }

    @Test
    void aChangeKeepsOfTheOtherSlicesOnlyTheCopiesOfItsAddresses() {
        Slice changed = readySlice(0, 1, 2);
        Slice withACopy = readySlice(1, 2, 3, 0x10002);
        Slice apart = readySlice(2, 4, 5);

        SliceChange change = SliceChange.between(
                        List.of(changed, withACopy, apart), List.of(readySlice(0, 1), withACopy, apart), IpFamily.IPV4)
                .orElseThrow();

        assertThat(change.before()).containsExactly(changed, readySlice(1, 2));
        assertThat(change.after()).containsExactly(readySlice(0, 1), readySlice(1, 2));
    }

    private static Slice randomSlice(int number, Random random, int readyPercent, int hintedPercent) {
        IpFamily family = pick(random, List.of(IpFamily.values()));
        List<Endpoint> endpoints = new ArrayList<>();
        for (int count = random.nextInt(6); count > 0; count--) {
            String node = pick(random, List.of("here", "there", "far", ""));
            boolean hinted = random.nextInt(100) < hintedPercent;
            endpoints.add(new Endpoint(
                    address(family, random.nextInt(12) + 0x10000 * random.nextInt(2)),
                    random.nextInt(100) < readyPercent
                            ? Condition.READY
                            : pick(random, List.of(Condition.DRAINING, Condition.WITHDRAWN, Condition.DEAD)),
                    node,
                    hinted ? List.of(pick(random, List.of("zone-a", "zone-b"))) : List.of(),
                    hinted && hintedPercent == 100 ? List.of(node) : List.of()));
        }
        List<Slice.Port> ports = PORTS.stream()
                .filter(_ -> random.nextInt(8) > 0)
                .map(port -> new Slice.Port(port.name(), port.protocol(), 8000 + random.nextInt(2)))
                .toList();
        return new Slice(
                nameOf(number),
                WEB,
                family,
                ports,
                endpoints,
                new Weight(1 + random.nextInt(2), Optional.empty()),
                null);
    }

    private static Slice readySlice(int number, int... hosts) {
        List<Endpoint> endpoints = IntStream.of(hosts)
                .mapToObj(host ->
                        new Endpoint(address(IpFamily.IPV4, host), Condition.READY, "here", List.of(), List.of()))
                .toList();
        return new Slice(nameOf(number), WEB, IpFamily.IPV4, List.of(), endpoints, Weight.DEFAULT, null);
    }

    private static Service service(TrafficPolicy external) {
        return new Service(
                WEB,
                "",
                Instant.EPOCH,
                PORTS,
                List.of(IpAddress.parse("10.96.0.1"), IpAddress.parse("fd00::1")),
                List.of(),
                List.of(),
                SourceRanges.ANYONE,
                TrafficPolicy.CLUSTER,
                external,
                external == TrafficPolicy.LOCAL ? 30_000 : 0,
                0,
                "");
    }

    private static NodeTopology topology(IpFamily family, String zone) {
        return new NodeTopology(family, "here", Optional.empty(), true, zone, address(family, 99), true);
    }

    private static ObjectName nameOf(int slice) {
        return new ObjectName("default", "web-%02d".formatted(slice));
    }

    private static IpAddress address(IpFamily family, int host) {
        return new IpAddress(family, family == IpFamily.IPV4 ? 0 : 0xfdL << 56, 0xc0000000L + host);
    }

    private static <T> T pick(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
