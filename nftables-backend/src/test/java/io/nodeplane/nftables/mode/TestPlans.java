package io.nodeplane.nftables.mode;

import io.nodeplane.core.cluster.Endpoint;
import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.Slice;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.LocalTraffic;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.NodePortAddresses;
import io.nodeplane.core.plan.NodeTopology;
import io.nodeplane.core.plan.Planner;
import io.nodeplane.core.plan.ServicePlan;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Plans from the real planner. */
final class TestPlans {
    private TestPlans() {}

    static NodePolicy policy(IpFamily family, boolean masqueradeAll) {
        return new NodePolicy(
                family,
                new LocalTraffic.FromInterface("pod", true),
                masqueradeAll,
                1 << 14,
                new NodePortAddresses.All(),
                false,
                List.of(),
                false);
    }

    static NftablesBackend backend(ModelTable table) {
        return backend(table, Runnable::run);
    }

    static NftablesBackend backend(ModelTable table, Executor background) {
        Sets sets = new Sets(table.family(), false);
        return new NftablesBackend(
                table,
                new BackgroundListing(table, sets, background),
                sets,
                new ProxyEventRecorder("", _ -> {}),
                new NftablesMetrics(new PrometheusRegistry()));
    }

    /** A UDP Service on one cluster IP, with remote endpoints of these numbers. */
    static ServicePlan plain(int number, int affinitySeconds, String scheduler, IntStream endpoints) {
        IpFamily family = IpFamily.IPV4;
        Service service = new Service(
                name(number),
                "uid",
                Instant.EPOCH,
                List.of(new Service.Port("a", Protocol.UDP, 53, 0)),
                List.of(address(family, 1, number)),
                List.of(),
                List.of(),
                SourceRanges.ANYONE,
                TrafficPolicy.CLUSTER,
                TrafficPolicy.CLUSTER,
                0,
                affinitySeconds,
                scheduler);
        return plan(
                family,
                service,
                List.of(slice(family, service, 53, 1, endpoints.mapToObj(pod -> endpoint(family, pod, "other")))));
    }

    /** Services draw their pods from a few addresses, and two share each cluster IP, so that elements are shared. */
    static ServicePlan random(IpFamily family, int number, Random random) {
        if (random.nextInt(6) == 0) {
            return ServicePlan.none(name(number));
        }
        List<Service.Port> ports = IntStream.range(0, 1 + random.nextInt(2))
                .mapToObj(i -> new Service.Port(
                        "p" + i,
                        pick(random, Protocol.values()),
                        10 * number + i + 1,
                        random.nextBoolean() ? 0 : 30_000 + 10 * number + i))
                .toList();
        List<Cidr> sources = IntStream.range(0, random.nextInt(3))
                .mapToObj(_ -> new Cidr(address(family, 5, random.nextInt(4)), family.bits() - random.nextInt(4)))
                .toList();
        Service service = new Service(
                name(number),
                "uid",
                Instant.EPOCH,
                ports,
                List.of(address(family, 1, number / 2)),
                random.nextBoolean() ? List.of() : List.of(address(family, 2, random.nextInt(2))),
                random.nextBoolean() ? List.of() : List.of(address(family, 3, number)),
                random.nextBoolean() ? SourceRanges.ANYONE : new SourceRanges.Only(sources),
                pick(random, TrafficPolicy.values()),
                pick(random, TrafficPolicy.values()),
                0,
                pick(random, new Integer[] {0, 0, 60, 10_800}),
                random.nextInt(30) == 0 ? "mh" : "");
        return plan(
                family,
                service,
                IntStream.range(0, random.nextInt(3))
                        .mapToObj(i -> slice(
                                family,
                                service,
                                8080 + i,
                                1 + random.nextInt(3),
                                random.ints(random.nextInt(6), 0, 12)
                                        .mapToObj(pod -> endpoint(family, pod, pod % 3 == 0 ? "here" : "other"))))
                        .toList());
    }

    static IpAddress address(IpFamily family, int range, int number) {
        return new IpAddress(
                family, family == IpFamily.IPV4 ? 0 : 0xfdL << 56, (10 << 24) + ((long) range << 16) + number);
    }

    private static ObjectName name(int number) {
        return new ObjectName("default", "s" + number);
    }

    private static Endpoint endpoint(IpFamily family, int pod, String node) {
        return new Endpoint(address(family, 244, pod), Endpoint.Condition.READY, node, List.of(), List.of());
    }

    private static Slice slice(IpFamily family, Service service, int target, int weight, Stream<Endpoint> endpoints) {
        List<Slice.Port> ports = service.ports().stream()
                .map(port -> new Slice.Port(port.name(), port.protocol(), target))
                .toList();
        return new Slice(
                service.name(),
                service.name(),
                family,
                ports,
                endpoints.toList(),
                new Weight(weight, Optional.empty()),
                null);
    }

    private static ServicePlan plan(IpFamily family, Service service, List<Slice> slices) {
        return Planner.plan(
                service,
                slices,
                new NodeTopology(family, "here", Optional.empty(), true, "", family.localhost(), true),
                Set.of());
    }

    private static <T> T pick(Random random, T[] choices) {
        return choices[random.nextInt(choices.length)];
    }
}
