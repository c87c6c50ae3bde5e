package io.nodeplane.conntrack;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The size and timeouts of the conntrack table. A zero leaves the kernel's value alone, and the table never shrinks. */
public record ConntrackTuning(
        int maxPerCore,
        int min,
        Duration tcpEstablished,
        Duration tcpCloseWait,
        Duration udp,
        Duration udpStream,
        boolean tcpBeLiberal) {

    private static final String PREFIX = "net.netfilter.nf_conntrack_";
    private static final Path HASH_SIZE = Path.of("/sys/module/nf_conntrack/parameters/hashsize");

    /** Caps the per-core size, which on a machine with hundreds of cores would reserve memory that no node needs. */
    private static final long LARGEST_AUTOMATIC_SIZE = 1 << 20;

    /** Whether the kernel accepts out-of-window TCP packets rather than calling them invalid. */
    public static boolean kernelIsLiberal() throws IOException {
        return Sysctl.read(PREFIX + "tcp_be_liberal") != 0;
    }

    /** Counts the machine's CPUs, not those that a container limit leaves to this process. */
    public static int machineCpus() {
        try (Stream<Path> entries = Files.list(Path.of("/sys/devices/system/cpu"))) {
            return (int) Math.max(
                    1,
                    entries.filter(entry -> entry.getFileName().toString().matches("cpu\\d+"))
                            .count());
        } catch (IOException e) {
            return Runtime.getRuntime().availableProcessors();
        }
    }

    public List<Sysctl> sysctls(int cpus) {
        List<Sysctl> wanted = new ArrayList<>();
        if (maxPerCore > 0) {
            wanted.add(new Sysctl(
                    Sysctl.fileOf(PREFIX + "max"),
                    tableSize(cpus),
                    Sysctl.Accepts.ANY_HIGHER_LIMIT,
                    "run privileged in the host's network namespace, or set --conntrack-max-per-core=0"
                            + " (conntrack.maxPerCore: 0 in a config file)"));
        }
        addUnlessZero(wanted, "tcp_timeout_established", tcpEstablished.toSeconds());
        addUnlessZero(wanted, "tcp_timeout_close_wait", tcpCloseWait.toSeconds());
        addUnlessZero(wanted, "udp_timeout", udp.toSeconds());
        addUnlessZero(wanted, "udp_timeout_stream", udpStream.toSeconds());
        addUnlessZero(wanted, "tcp_be_liberal", tcpBeLiberal ? 1 : 0);
        return wanted;
    }

    /** Gives the table a bucket for every four entries, unless it has more. */
    public void growHashTable(int cpus) throws IOException {
        long buckets = tableSize(cpus) / 4;
        if (maxPerCore > 0 && Sysctl.read(HASH_SIZE) < buckets) {
            Sysctl.applyAll(List.of(new Sysctl(HASH_SIZE, buckets, "mount /sys read-write")));
        }
    }

    private long tableSize(int cpus) {
        return Math.max(min, Math.min((long) maxPerCore * cpus, Math.max(maxPerCore, LARGEST_AUTOMATIC_SIZE)));
    }

    private static void addUnlessZero(List<Sysctl> wanted, String name, long value) {
        if (value != 0) {
            wanted.add(Sysctl.of(PREFIX + name, value));
        }
    }
}
