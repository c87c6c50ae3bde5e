package io.nodeplane.cri.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CgroupDetailsTest {
    private static final Map<String, CgroupDetails.DiskTraffic> ONE_DISK =
            Map.of("8:0", new CgroupDetails.DiskTraffic(3, 5, 12_288, 20_480));

    @TempDir
    Path group;

    @Test
    void version1() throws IOException {
        Files.writeString(
                group.resolve("blkio.throttle.io_serviced_recursive"),
                "8:0 Read 3\n8:0 Write 5\n8:0 Total 8\nTotal 8\n");
        Files.writeString(
                group.resolve("blkio.throttle.io_service_bytes_recursive"),
                "8:0 Read 12288\n8:0 Write 20480\nTotal 32768\n");
        Files.writeString(group.resolve("memory.limit_in_bytes"), "9223372036854771712\n");
        Files.writeString(group.resolve("cpu.cfs_quota_us"), "-1\n");

        CgroupDetails details = CgroupDetails.ofVersion1(group, group, group);

        assertThat(details.disks()).isEqualTo(ONE_DISK);
        assertThat(details.limits()).isEqualTo(new CgroupLimits(0, 0, 0, 0));
    }

    @Test
    void version2() throws IOException {
        Files.writeString(
                group.resolve("io.stat"),
                "8:0 rbytes=12288 wbytes=20480 rios=3 wios=5 dbytes=0 cost.vrate=1.00\n7:0 \n");
        Files.writeString(group.resolve("memory.max"), "max\n");
        Files.writeString(group.resolve("cpu.max"), "20000 100000\n");

        CgroupDetails details = CgroupDetails.ofVersion2(group);

        assertThat(details.disks()).isEqualTo(ONE_DISK);
        assertThat(details.limits()).isEqualTo(new CgroupLimits(0, 20_000, 0, 0));
    }
}
