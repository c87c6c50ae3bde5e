package io.nodeplane.agent.host;

import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.stream.IntStream;

/** What the kernel says about this machine. */
public final class Machine {
    private static final long NANOS_PER_TICK = 10_000_000;

    private Machine() {}

    /** The whole machine's capacity, whatever limits this process runs under. */
    public static ResourceList capacity(Path root) throws IOException {
        long cores = read("/proc/stat")
                .lines()
                .filter(line -> line.matches("cpu\\d+ .*"))
                .count();
        long kibibytes = KernelFiles.table(Path.of("/proc/meminfo")).getOrDefault("MemTotal:", 0L);
        return new ResourceList(Map.of(
                        ResourceList.CPU, 1000 * cores,
                        ResourceList.MEMORY, 1024 * kibibytes,
                        ResourceList.STORAGE, FilesystemStats.of(root).capacity()))
                .plus(hugePages(Path.of("/sys/kernel/mm/hugepages")));
    }

    /** The bytes of each size of huge page, zero included. The folder is the machine's, or a NUMA node's. */
    public static ResourceList hugePages(Path folder) throws IOException {
        ResourceList pages = ResourceList.NONE;
        for (Path ofSize : Directories.list(folder)) {
            long size = 1024 * Long.parseLong(Directories.nameOf(ofSize).replaceAll("\\D", ""));
            pages = pages.with(HugePages.resourceOf(size), size * KernelFiles.number(ofSize.resolve("nr_hugepages")));
        }
        return pages;
    }

    public static long mostTasks() {
        return Math.min(
                KernelFiles.number(Path.of("/proc/sys/kernel/pid_max")),
                KernelFiles.number(Path.of("/proc/sys/kernel/threads-max")));
    }

    /** The number of processes and threads. */
    public static long tasks() {
        return Long.parseLong(read("/proc/loadavg").replaceFirst(".*/(\\d+) .*", "$1"));
    }

    public static Instant bootTime() {
        return Instant.ofEpochSecond(KernelFiles.table(Path.of("/proc/stat")).getOrDefault("btime", 0L));
    }

    /** Time spent in user code, niced code, the kernel, and hard and soft interrupts. */
    public static long cpuNanos() {
        String[] ticks = read("/proc/stat").lines().findFirst().orElseThrow().split(" +", -1);
        return NANOS_PER_TICK
                * IntStream.of(1, 2, 3, 6, 7)
                        .mapToLong(column -> Long.parseLong(ticks[column]))
                        .sum();
    }

    /** The CPU architecture under Go's name, such as {@code amd64}. */
    public static String architecture() {
        return System.getProperty("os.arch", "").replace("aarch64", "arm64");
    }

    public static boolean hasAppArmor() {
        return read("/sys/module/apparmor/parameters/enabled").equals("Y");
    }

    public static NodeSystemInfo describe() {
        NodeSystemInfo info = new NodeSystemInfo();
        info.setMachineID(read("/etc/machine-id"));
        info.setSystemUUID(read("/sys/class/dmi/id/product_uuid"));
        info.setBootID(read("/proc/sys/kernel/random/boot_id"));
        info.setKernelVersion(read("/proc/sys/kernel/osrelease"));
        info.setOsImage(read("/etc/os-release")
                .lines()
                .filter(line -> line.startsWith("PRETTY_NAME="))
                .map(line -> line.substring(line.indexOf('=') + 1).replace("\"", ""))
                .findFirst()
                .orElse("Linux"));
        info.setOperatingSystem("linux");
        info.setArchitecture(architecture());
        info.setKubeProxyVersion("");
        return info;
    }

    private static String read(String file) {
        return KernelFiles.text(Path.of(file));
    }
}
