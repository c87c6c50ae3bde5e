package io.nodeplane.cri.cpu;

import static io.nodeplane.cri.allocation.TestMachines.set;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.config.Placement.CpuOption;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.cri.allocation.MachineTopology;
import io.nodeplane.cri.allocation.TestMachines;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two sockets of four cores with two threads: 0-3 and 8-11 are on the first, and CPU n's sibling is n + 8. */
class CpuPlacementTest {
    @TempDir
    Path sysfs;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            | 0-15           | 1  |   | 0
            | 0-15           | 2  |   | 0,8
            | 0-15           | 3  |   | 0-1,8
            | 1-15           | 1  |   | 8
            | 1-15           | 2  |   | 1,9
            | 1-15           | 8  |   | 4-7,12-15
            | 1-15           | 10 |   | 1,4-7,9,12-15
            | 0-5,8-13       | 2  |   | 4,12
            | 1-15           | 2  | 1 | 4,12
            | 1-4,9-12       | 4  | 1 | 1,4,9,12
            FULL_PCPUS_ONLY                  | 1-7,9-14 | 4  | | 1-2,9-10
            DISTRIBUTE_CPUS_ACROSS_NUMA      | 0-15     | 12 | | 0-2,4-6,8-10,12-14
            DISTRIBUTE_CPUS_ACROSS_NUMA      | 0-15     | 4  | | 0-1,8-9
            PREFER_ALIGN_CPUS_BY_UNCORECACHE | 1-7,9-15 | 4  | | 2-3,10-11
            """)
    void cpusArePacked(CpuOption option, String free, int count, String nodes, String chosen) throws IOException {
        assertThat(placement(option)
                        .choose(set(free), count, Optional.ofNullable(nodes).map(TestMachines::set)))
                .hasToString(chosen);
    }

    @ParameterizedTest
    @CsvSource({"0-15, 3, SMTAlignmentError", "0-8, 4, SMTAlignmentError", "0-1, 4, UnexpectedAdmissionError"})
    void wholeCoresCannotBeSplit(String free, int count, String reason) {
        assertThatExceptionOfType(AdmissionFailure.class)
                .isThrownBy(() -> placement(CpuOption.FULL_PCPUS_ONLY).choose(set(free), count, Optional.empty()))
                .matches(refusal -> refusal.reason().equals(reason));
    }

    @Test
    void anyRequestThatFitsGetsExactlyThatManyFreeCpus() throws IOException {
        Random random = new Random(1);
        MachineTopology machine = TestMachines.of(sysfs, 2, 2, 3, 2);
        for (int round = 0; round < 300; round++) {
            CpuSet free = CpuSet.of(machine.cpuIds().stream().filter(_ -> random.nextInt(4) > 0));
            Set<CpuOption> options = Stream.of(CpuOption.values())
                    .filter(_ -> random.nextBoolean())
                    .collect(toSet());
            CpuPlacement placement = new CpuPlacement(machine, options);
            int count = 2 * random.nextInt(1 + placement.usable(free).size() / 2);

            CpuSet chosen = placement.choose(
                    free, count, Optional.of(CpuSet.of(random.nextInt(4))).filter(_ -> random.nextBoolean()));

            assertThat(chosen.ids()).hasSize(count).isSubsetOf(free.ids());
            assertThat(placement.usable(chosen)).isEqualTo(chosen);
        }
    }

    private CpuPlacement placement(CpuOption option) throws IOException {
        return new CpuPlacement(TestMachines.of(sysfs, 2, 1, 4, 2), option == null ? Set.of() : Set.of(option));
    }
}
