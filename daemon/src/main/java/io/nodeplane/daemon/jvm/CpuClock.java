package io.nodeplane.daemon.jvm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The CPU time of this process and of the children that it has waited for. */
public final class CpuClock {
    /** USER_HZ is 100 on every Linux. */
    private static final long NANOS_PER_TICK = 10_000_000;

    private CpuClock() {}

    public static long nanos() {
        try {
            String stat = Files.readString(Path.of("/proc/self/stat"), ISO_8859_1);
            // After the program's name come the state and ten other fields, then utime, stime, cutime and cstime.
            return NANOS_PER_TICK
                    * Stream.of(stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1))
                            .skip(11)
                            .limit(4)
                            .mapToLong(Long::parseLong)
                            .sum();
        } catch (IOException e) {
            return System.nanoTime(); // Assume that the process was busy all the time.
        }
    }
}
