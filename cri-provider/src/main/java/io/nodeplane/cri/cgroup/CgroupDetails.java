package io.nodeplane.cri.cgroup;

import io.nodeplane.agent.host.KernelFiles;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * What only monitoring asks of a cgroup.
 *
 * @param limits as the kernel has them
 * @param disks by the device's {@code major:minor}
 */
public record CgroupDetails(
        Throttling throttling,
        long cache,
        long swap,
        long oomKills,
        CgroupLimits limits,
        Map<String, DiskTraffic> disks) {
    /** From this size on, version 1 means that there is no limit. */
    private static final long UNLIMITED = 1L << 62;

    /** The scheduler's periods in which the group had work, and those in which its quota ran out. */
    public record Throttling(long periods, long throttledPeriods, long throttledNanos) {}

    public record DiskTraffic(long reads, long writes, long bytesRead, long bytesWritten) {}

    /** Each argument is the group's folder in that controller's tree. */
    static CgroupDetails ofVersion1(Path cpu, Path memory, Path blkio) {
        Map<String, Long> periods = KernelFiles.table(cpu.resolve("cpu.stat"));
        Map<String, Long> stat = KernelFiles.table(memory.resolve("memory.stat"));
        long limit = KernelFiles.number(memory.resolve("memory.limit_in_bytes"));
        Map<String, Map<String, Long>> calls = byDevice(blkio.resolve("blkio.throttle.io_serviced_recursive"));
        Map<String, Map<String, Long>> bytes = byDevice(blkio.resolve("blkio.throttle.io_service_bytes_recursive"));
        Map<String, DiskTraffic> disks = new TreeMap<>();
        calls.forEach((device, counts) -> {
            Map<String, Long> sizes = bytes.getOrDefault(device, Map.of());
            disks.put(
                    device,
                    new DiskTraffic(at(counts, "Read"), at(counts, "Write"), at(sizes, "Read"), at(sizes, "Write")));
        });
        return new CgroupDetails(
                new Throttling(at(periods, "nr_periods"), at(periods, "nr_throttled"), at(periods, "throttled_time")),
                at(stat, "total_cache"),
                at(stat, "total_swap"),
                at(KernelFiles.table(memory.resolve("memory.oom_control")), "oom_kill"),
                new CgroupLimits(
                        KernelFiles.number(cpu.resolve("cpu.shares")),
                        Math.max(0, KernelFiles.number(cpu.resolve("cpu.cfs_quota_us"))),
                        limit < UNLIMITED ? limit : 0,
                        0),
                disks);
    }

    static CgroupDetails ofVersion2(Path group) {
        Map<String, Long> periods = KernelFiles.table(group.resolve("cpu.stat"));
        String quota = KernelFiles.text(group.resolve("cpu.max")).split(" ", -1)[0];
        Map<String, DiskTraffic> disks = new TreeMap<>();
        byDevice(group.resolve("io.stat"))
                .forEach((device, counts) -> disks.put(
                        device,
                        new DiskTraffic(
                                at(counts, "rios"), at(counts, "wios"), at(counts, "rbytes"), at(counts, "wbytes"))));
        return new CgroupDetails(
                new Throttling(
                        at(periods, "nr_periods"), at(periods, "nr_throttled"), 1000 * at(periods, "throttled_usec")),
                at(KernelFiles.table(group.resolve("memory.stat")), "file"),
                KernelFiles.number(group.resolve("memory.swap.current")),
                at(KernelFiles.table(group.resolve("memory.events")), "oom_kill"),
                new CgroupLimits(
                        CgroupLimits.sharesOfWeight(KernelFiles.number(group.resolve("cpu.weight"))),
                        quota.matches("\\d+") ? Long.parseLong(quota) : 0,
                        KernelFiles.number(group.resolve("memory.max")),
                        0),
                disks);
    }

    /** Reads both {@code 8:0 Read 5} and {@code 8:0 rios=5 wios=7}. */
    private static Map<String, Map<String, Long>> byDevice(Path file) {
        Map<String, Map<String, Long>> devices = new HashMap<>();
        for (String line : KernelFiles.text(file).lines().toList()) {
            String[] words = line.split("[ =]", -1);
            for (int i = 1; i + 1 < words.length; i += 2) {
                if (!words[i + 1].isEmpty() && words[i + 1].chars().allMatch(Character::isDigit)) {
                    devices.computeIfAbsent(words[0], _ -> new HashMap<>()).put(words[i], Long.parseLong(words[i + 1]));
                }
            }
        }
        return devices;
    }

    private static long at(Map<String, Long> table, String name) {
        return table.getOrDefault(name, 0L);
    }
}
