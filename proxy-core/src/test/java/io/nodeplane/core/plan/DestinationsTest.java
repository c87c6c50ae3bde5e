package io.nodeplane.core.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DestinationsTest {
    private final Random random = new Random(1);

    @ParameterizedTest
    @EnumSource
    void theDifferenceIsWhatOnlyOneListHas(IpFamily family) {
        for (int round = 0; round < 500; round++) {
            Destinations before = some(family);
            Destinations after = some(family);

            assertThat(before.differenceTo(after))
                    .isEqualTo(new Destinations.Difference(
                            where(before, each -> !after.contains(each)),
                            where(after, each -> !before.contains(each))));
        }
    }

    @ParameterizedTest
    @EnumSource
    void aSplitKeepsTheOrderAndLosesNothing(IpFamily family) {
        for (int round = 0; round < 100; round++) {
            Destinations all = some(family);

            assertThat(all.split(3, IpPort::port))
                    .isEqualTo(List.of(
                            List.of(),
                            where(all, each -> each.at().port() == 1),
                            where(all, each -> each.at().port() == 2)));
        }
    }

    @ParameterizedTest
    @EnumSource
    void theQuickQuestionsAgreeWithAFilter(IpFamily family) {
        for (int round = 0; round < 100; round++) {
            Destinations all = some(family);
            Cidr range = new Cidr(new IpAddress(family, 0, random.nextInt(16)), family.bits() - 2);

            assertThat(all.within(range))
                    .isEqualTo(where(all, each -> range.contains(each.at().address())));
            assertThat(all.thatMayHairpin()).isEqualTo(where(all, each -> each.hairpin() != Destination.Hairpin.NEVER));
        }
    }

    private Destinations some(IpFamily family) {
        int percent = 25 * random.nextInt(5);
        return Destinations.of(IntStream.range(0, 24)
                .filter(_ -> random.nextInt(100) < percent)
                .mapToObj(number -> new Destination(
                        new IpPort(new IpAddress(family, 0, number / 2), 1 + number % 2),
                        random.nextInt(10) == 0 ? Destination.Hairpin.FROM_ANOTHER_NODE : Destination.Hairpin.NEVER,
                        random.nextInt(10) == 0 ? 2 : 1))
                .toList());
    }

    private static List<Destination> where(List<Destination> all, Predicate<Destination> test) {
        return all.stream().filter(test).toList();
    }
}
