package io.nodeplane.nftables.mode;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Destination;
import io.nodeplane.core.plan.Destinations;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SlotsTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 10, 1025})
    void equalEndpointsGetOneSlotEach(int count) {
        assertThat(Slots.deal(endpoints(IntStream.range(0, count), _ -> 7), Scheduler.RANDOM))
                .containsExactlyInAnyOrder(IntStream.range(0, count).toArray());
    }

    @Test
    void weightsAreExactWhileTheyFit() {
        assertThat(Slots.deal(endpoints(IntStream.range(0, 2), pod -> pod == 0 ? 30 : 10), Scheduler.RANDOM))
                .containsExactlyInAnyOrder(0, 0, 0, 1);
    }

    @ParameterizedTest
    @EnumSource(Scheduler.class)
    void theLightestEndpointKeepsASlot(Scheduler scheduler) {
        int[] owners = Slots.deal(endpoints(IntStream.range(0, 50), pod -> pod == 0 ? 65_535 : 1), scheduler);

        assertThat(IntStream.of(owners).filter(owner -> owner != 0))
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.range(1, 50).boxed().toList());
        assertThat(owners).hasSizeLessThanOrEqualTo(4096);
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 10, 100})
    void aHashSpreadsEvenlyAndLosingOneEndpointMovesLittleMoreThanItsShare(int count) {
        Destinations all = endpoints(IntStream.range(0, count), _ -> 1);
        int[] before = Slots.deal(all, Scheduler.MH);
        int[] after = Slots.deal(Destinations.of(all.subList(1, count)), Scheduler.MH);

        assertThat(IntStream.of(before)
                        .boxed()
                        .collect(groupingBy(owner -> owner, counting()))
                        .values())
                .hasSize(count)
                .allMatch(share -> Math.abs(share - before.length / count) <= 1);
        long moved = IntStream.range(0, before.length)
                .filter(slot -> before[slot] != after[slot] + 1)
                .count();
        assertThat((double) moved / before.length).isBetween(0.9 / count, 1.0 / count + 0.03);
    }

    /** Nodes that run different releases must agree, and an upgrade must move no flow. */
    @Test
    void theDealIsFixedForEver() {
        assertThat(Slots.deal(endpoints(IntStream.range(0, 5), _ -> 1), Scheduler.MH))
                .startsWith(1, 2, 0, 1, 0, 3, 0, 1, 1, 2, 1, 0, 4, 3, 3, 0);
    }

    private static Destinations endpoints(IntStream pods, IntUnaryOperator weight) {
        return Destinations.of(pods.mapToObj(pod -> new Destination(
                        new IpPort(TestPlans.address(IpFamily.IPV4, 244, pod), 80),
                        Destination.Hairpin.NEVER,
                        weight.applyAsInt(pod)))
                .toList());
    }
}
