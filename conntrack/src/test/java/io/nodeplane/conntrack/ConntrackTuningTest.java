package io.nodeplane.conntrack;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConntrackTuningTest {
    @ParameterizedTest
    @CsvSource({
        "32768, 131072, 2, 131072",
        "32768, 131072, 16, 524288",
        "32768, 131072, 256, 1048576",
        "32768, 4000000, 256, 4000000"
    })
    void theTableGrowsWithTheCoresBetweenAFloorAndACap(int perCore, int min, int cpus, long size) {
        var tuning =
                new ConntrackTuning(perCore, min, Duration.ZERO, Duration.ZERO, Duration.ZERO, Duration.ZERO, false);

        assertThat(tuning.sysctls(cpus)).extracting(Sysctl::value).containsExactly(size);
    }

    @ParameterizedTest
    @CsvSource({"65536, 131072", "131072, 131072", "2000000, 2000000", "0, 0"})
    void theLimitIsRaisedAndNeverLowered(String before, String after, @TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("nf_conntrack_max"), before);

        Sysctl.applyAll(List.of(limitKeptIn(file, 131072)));

        assertThat(file).hasContent(after);
    }

    @Test
    void aReadOnlyLimitStopsTheStartOnlyIfItIsTooLow() throws IOException {
        // Not even root may write this number.
        Path readOnly = Path.of("/proc/sys/kernel/ngroups_max");
        int present = (int) Sysctl.read(readOnly);

        assertThatNoException()
                .isThrownBy(() -> limitKeptIn(readOnly, present - 1).requireApplicable());
        assertThatThrownBy(() -> limitKeptIn(readOnly, present + 1).requireApplicable())
                .hasMessageContaining("read-only");
    }

    @Test
    void aTimeoutIsLoweredToo(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("timeout"), "432000");
        var tuning = new ConntrackTuning(0, 0, Duration.ofDays(1), Duration.ZERO, Duration.ZERO, Duration.ZERO, false);

        keptIn(file, tuning).apply();

        assertThat(file).hasContent("86400");
    }

    @Test
    void zeroLeavesASettingAlone() {
        var tuning = new ConntrackTuning(
                0, 131072, Duration.ofHours(24), Duration.ZERO, Duration.ZERO, Duration.ZERO, false);

        assertThat(tuning.sysctls(2))
                .containsExactly(Sysctl.of("net.netfilter.nf_conntrack_tcp_timeout_established", 86400));
    }

    @Test
    void oneImpossibleSettingKeepsTheOthersFromBeingWritten(@TempDir Path folder) throws IOException {
        Path first = Files.writeString(folder.resolve("first"), "1\n");
        var settings = List.of(new Sysctl(first, 2, ""), new Sysctl(folder.resolve("missing"), 2, ""));

        assertThatThrownBy(() -> Sysctl.applyAll(settings)).hasMessageContaining("missing");
        assertThat(first).hasContent("1");
    }

    private static Sysctl limitKeptIn(Path file, int size) {
        return keptIn(
                file, new ConntrackTuning(1, size, Duration.ZERO, Duration.ZERO, Duration.ZERO, Duration.ZERO, false));
    }

    /** The tuning's first setting, moved to another file, because the real one belongs to the whole machine. */
    private static Sysctl keptIn(Path file, ConntrackTuning tuning) {
        Sysctl real = tuning.sysctls(1).getFirst();
        return new Sysctl(file, real.value(), real.accepts(), real.remedy());
    }
}
